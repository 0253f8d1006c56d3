/* Preloaded into Python: logs each change to the files under one folder, and fails the Nth.
 *
 * A log entry is "KIND\tINODE\tNUMBER\tLENGTH\tPATH\tTARGET\n" and then LENGTH bytes of data.
 * These are the calls that CPython and SQLite make. `Disk.verify` notices if one is missing.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static char root[PATH_MAX];
static int log_file = -1, error;
static long calls, failing;

/* Start logging to `file`, or stop if it is -1. Call number `nth` fails with `code`; 0 is none. */
void watch(const char *folder, int file, long nth, int code) {
    snprintf(root, sizeof root, "%s", folder);
    log_file = file, calls = 0, failing = nth, error = code;
}

long calls_made(void) { return calls; }

/* EIO strikes once. After ENOSPC, whatever needs room goes on failing until this is called. */
void free_space(void) {
    if (calls >= failing) failing = 0;
}

static int fails(int needs_room) {
    calls++;
    int is_full = error == ENOSPC && calls > failing && needs_room;
    if (!failing || (calls != failing && !is_full)) return 0;
    errno = error;
    return 1;
}

static int is_watched(const char *path) {
    size_t length = strlen(root);
    return !strncmp(path, root, length) && (path[length] == '/' || !path[length]);
}

static void path_of(int file, char *path) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = 0;
}

/* The file's inode, or 0 if it is not watched. */
static ino_t watched_file(int file) {
    char path[PATH_MAX];
    struct stat status;
    if (log_file < 0) return 0;
    path_of(file, path);
    return is_watched(path) && !fstat(file, &status) ? status.st_ino : 0;
}

static int watched_name(int folder, const char *name, char *path) {
    if (log_file < 0) return 0;
    path[0] = 0;
    if (name[0] != '/' && folder != AT_FDCWD) path_of(folder, path);
    size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "%s%s", length ? "/" : "", name);
    return is_watched(path);
}

static ino_t inode_at(const char *path) {
    struct stat status;
    return lstat(path, &status) ? 0 : status.st_ino;
}

static void log_entry(const char *kind, ino_t inode, off64_t number, const void *data,
                      size_t length, const char *path, const char *target) {
    int before = errno;
    dprintf(log_file, "%s\t%lu\t%ld\t%zu\t%s\t%s\n", kind, inode, number, length, path, target);
    if (length) REAL(write)(log_file, data, length);
    errno = before;
}

int openat64(int folder, const char *name, int flags, ...) {
    char path[PATH_MAX];
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    int watched = watched_name(folder, name, path);
    int creates = watched && (flags & O_CREAT) && !inode_at(path);
    if (creates && fails(1)) return -1;
    int file = REAL(openat64)(folder, name, flags, mode);
    if (file >= 0 && watched && (creates || (flags & O_TRUNC)))
        log_entry(creates ? "create" : "truncate", inode_at(path), 0, NULL, 0, path, "");
    return file;
}

int open64(const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    return openat64(AT_FDCWD, name, flags, mode);
}

int open(const char *name, int flags, ...) __attribute__((alias("open64")));

ssize_t pwrite64(int file, const void *data, size_t length, off64_t offset) {
    ino_t inode = watched_file(file);
    if (!inode) return REAL(pwrite64)(file, data, length, offset);
    int failed = fails(1);
    /* The write that fails leaves half of its data behind. */
    if (failed) length = calls == failing ? length / 2 : 0;
    ssize_t written = REAL(pwrite64)(file, data, length, offset);
    if (written > 0) log_entry("write", inode, offset, data, written, "", "");
    if (failed) errno = error;
    return failed ? -1 : written;
}

ssize_t write(int file, const void *data, size_t length) {
    if (!watched_file(file)) return REAL(write)(file, data, length);
    ssize_t written = pwrite64(file, data, length, lseek64(file, 0, SEEK_CUR));
    if (written > 0) lseek64(file, written, SEEK_CUR);
    return written;
}

int ftruncate64(int file, off64_t size) {
    ino_t inode = watched_file(file);
    if (inode && fails(0)) return -1;
    int result = REAL(ftruncate64)(file, size);
    if (inode && !result) log_entry("truncate", inode, size, NULL, 0, "", "");
    return result;
}

/* The real disk is spared: only the simulated one has to keep the data. */
int fsync(int file) {
    ino_t inode = watched_file(file);
    if (!inode) return REAL(fsync)(file);
    int failed = fails(0);
    log_entry(failed ? "failed sync" : "sync", inode, 0, NULL, 0, "", "");
    return -failed;
}

int fdatasync(int file) { return fsync(file); }

int mkdir(const char *name, mode_t mode) {
    char path[PATH_MAX];
    int watched = watched_name(AT_FDCWD, name, path) && !inode_at(path);
    if (watched && fails(1)) return -1;
    int result = REAL(mkdir)(name, mode);
    if (watched && !result) log_entry("mkdir", inode_at(path), 0, NULL, 0, path, "");
    return result;
}

int rename(const char *name, const char *target) {
    char path[PATH_MAX];
    int watched = watched_name(AT_FDCWD, name, path);
    if (watched && fails(0)) return -1;
    int result = REAL(rename)(name, target);
    if (watched && !result) log_entry("rename", 0, 0, NULL, 0, path, target);
    return result;
}

int unlinkat(int folder, const char *name, int flags) {
    char path[PATH_MAX];
    int watched = watched_name(folder, name, path) && inode_at(path);
    if (watched && fails(0)) return -1;
    int result = REAL(unlinkat)(folder, name, flags);
    if (watched && !result) log_entry("remove", 0, 0, NULL, 0, path, "");
    return result;
}

int unlink(const char *name) { return unlinkat(AT_FDCWD, name, 0); }

int rmdir(const char *name) { return unlinkat(AT_FDCWD, name, AT_REMOVEDIR); }
