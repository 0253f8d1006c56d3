"""Finds addresses and passwords in Chinese, Japanese and Korean.

Their addresses run from the region down to the door, and no space marks the end of a password.
"""

import re
from collections.abc import Iterator

from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.tokens import UNSPACED, Shape
from lapel.privacy.secrets.words import remarks
from lapel.types.secret_labels import Finding, Label

_NUMBER = r"[\d〇零一二三四五六七八九十百千]{1,6}"
# A name is any few characters but those of the words that lead up to an address: 住在, 寄到.
_HAN = r"(?:(?![在是到住址去的我你他她了于於从坐和给往至为所])[\u3400-\u9fffケヶ々])"

_CHINESE = (
    rf"{_HAN}{{1,20}}(?:[路街道巷弄]|胡同) ?(?:{_NUMBER}[段巷弄] ?){{0,3}}"
    rf"{_NUMBER} ?[号號](?![线線])"
    rf"|{_HAN}{{1,20}}(?:小区|花园|公寓|大厦|社区|苑) ?{_NUMBER} ?(?:号楼|[栋幢座棟])"
)
_CHINESE_DOOR = (
    rf"(?:[ ，,]?{_HAN}{{0,8}}?[A-Z]?(?:{_NUMBER}|[A-Z]) ?"
    r"(?:号楼|单元|[栋幢座棟楼樓层室号號])|[楼院]){0,5}"
    r"(?:\d{3,4}(?![\d年元块]))?"
)
_JAPANESE = (
    rf"(?:〒?\d{{3}}-\d{{4}} ?)?{_HAN}{{1,8}}[区市町村郡]{_HAN}{{0,10}}(?:の{_HAN}{{1,3}})? ?"
    rf"{_NUMBER}(?:(?:丁目|番地?|[-−ーの]){_NUMBER}){{1,3}}(?:番地?|号室?)?"
)
_KOREAN = (
    r"(?<![가-힣])(?:(?:서울|부산|대구|인천|광주|대전|울산|세종|경기|제주"
    r"|[가-힣]{1,7}[시도군구읍면]) ){0,4}"
    r"(?:[가-힣]{1,8}\d{0,3}(?<!으)(?:로|길)(?: ?\d{1,4}번?[가-힣]?길)? ?\d{1,4}(?:-\d{1,4})?"
    r"|[가-힣]{1,6}\d?[동리] \d{1,4}(?:-\d{1,4}|번지)"
    r"|(?:[가-힣]{1,6}동 )?[가-힣]{1,10} ?(?:아파트|빌라|오피스텔) ?\d{1,4}동)"
    r"(?![\d:]|[시분명개원년월살층만천번]| ?(?:시간|킬로))(?:번지)?"
    r"(?:,? ?(?:[가-힣]{1,10} )?\d{1,4}[동층호]){0,3}"
)
_ADDRESS = re.compile(rf"(?:{_CHINESE}){_CHINESE_DOOR}|{_JAPANESE}|(?P<korean>{_KOREAN})")
_POSSIBLE = re.compile(r"[号號栋幢座棟区市町村郡로길동리]")
_KOREAN_EVIDENCE = re.compile(r"[시군구] |\d[동호]|번지|번?길 ?\d|대로 ?\d")
_KOREAN_CUES = ("주소", "살아", "살고", "삽니다", "사는", "집", "배송", "보내", "이사")


_VALUE = rf"[A-Za-z\d]{{0,20}}[{UNSPACED}][{UNSPACED}A-Za-z\d!@#]{{1,15}}?"
_STATED = re.compile(
    rf"(?:就是|是|改成了?|设成了?|[:：] ?)({_VALUE})[啊呀哦]?(?=[，。；,.\s]|$)"
    rf"|[는은] ({_VALUE})(?:입니다|이에요|예요|이야|야)(?![가-힣])"
    rf"|は、?({_VALUE})(?:です|だよ)(?!か)"
)


def find_east_asian_addresses(line: ParsedLine, *, asked: bool) -> Iterator[Finding]:
    text = line.text
    if text.isascii() or not _POSSIBLE.search(text):
        return
    for match in _ADDRESS.finditer(text):
        # 로 is also the particle "to", so a bare "…로 3" needs talk of an address.
        if match["korean"] and not (asked or _KOREAN_EVIDENCE.search(match[0])):
            nearby = text[max(match.start() - 20, 0) : match.end() + 20]
            if not any(cue in nearby for cue in _KOREAN_CUES):
                continue
        yield Finding(line.index, *match.span(), Label.ADDRESS, match[0])


def find_east_asian_passwords(line: ParsedLine) -> Iterator[Finding]:
    for cue in line.cues:
        last = line.tokens[cue.stop - 1]
        if not cue.wordy or cue.implied or last.shape is not Shape.CHARACTER:
            continue
        match = _STATED.match(line.text, last.end)
        if match is None:
            continue
        group = match.lastindex or 0
        # Numbers are left to `codes`, which knows where one ends.
        following = range(cue.stop, min(cue.stop + 4, line.size))
        is_number = any(
            line.tokens[index].start == match.start(group) and index in line.numerals
            for index in following
        )
        is_remark = any(word in match[group] for word in remarks.EAST_ASIAN)
        if len(match[group]) >= 3 and not is_remark and not is_number:
            yield Finding(line.index, *match.span(group), cue.label, match[group])
