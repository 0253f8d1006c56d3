// A download leaves its page as it is, so the password would wait there for whoever comes next.

for (const form of document.querySelectorAll("#export form")) {
  form.addEventListener("submit", () => {
    setTimeout(() => form.querySelectorAll("[type=password]").forEach((field) => (field.value = "")));
  });
}
