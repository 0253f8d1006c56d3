"""How large a place is. Two of different sizes may be one place, as Berlin and Kreuzberg are."""

import re
from enum import Enum, auto

from lapel.reasoning.local.cues import any_of


class Size(Enum):
    COUNTRY = auto()
    REGION = auto()
    CITY = auto()
    """Large enough for people to name the district that they live in."""
    BOROUGH = auto()
    ROOM = auto()
    FLOOR = auto()
    COMPARTMENT = auto()
    SPOT = auto()
    """A town, a district, a drawer: whatever is not known to be larger."""


def _listed(names: str, dense: str = "") -> re.Pattern[str]:
    return any_of("|".join(names.split()).replace("_", " "), "|".join(dense.split()))


_ON_THE_MAP = {
    Size.CITY: _listed(
        """london manchester birmingham leeds liverpool sheffield bristol newcastle nottingham
        leicester brighton glasgow edinburgh cardiff belfast dublin cork paris lyon marseille
        toulouse bordeaux lille berlin hamburg munich münchen cologne köln frankfurt stuttgart
        leipzig vienna wien zurich geneva amsterdam rotterdam utrecht brussels antwerp madrid
        barcelona valencia seville sevilla bilbao lisbon porto rome milan naples turin florence
        athens istanbul ankara copenhagen oslo stockholm gothenburg helsinki warsaw krakow prague
        budapest bucharest belgrade zagreb kyiv moscow new_york nyc los_angeles chicago houston
        phoenix philadelphia san_antonio san_diego dallas austin san_francisco seattle denver boston
        washington portland atlanta miami detroit minneapolis baltimore pittsburgh nashville
        new_orleans las_vegas oakland cleveland toronto montreal vancouver ottawa calgary
        mexico_city bogot[aá] lima santiago buenos_aires s[aã]o_paulo rio cairo lagos nairobi accra
        johannesburg cape_town dubai tel_aviv tehran karachi lahore delhi mumbai bangalore bengaluru
        chennai hyderabad kolkata pune dhaka bangkok hanoi jakarta manila singapore kuala_lumpur
        hong_kong taipei beijing shanghai shenzhen tokyo osaka kyoto seoul busan sydney melbourne
        brisbane perth adelaide auckland wellington""",
        "서울 부산 대구 인천 대전 광주 北京 上海 深圳 广州 杭州 成都 南京 武汉 台北",
    ),
    Size.BOROUGH: _listed("brooklyn queens manhattan bronx staten_island"),
    Size.REGION: _listed(
        r"""england scotland wales \w+shire cornwall devon kent essex surrey sussex norfolk suffolk
        dorset somerset cumbria county province region valley coast midlands highlands bay_area
        alabama alaska arizona arkansas california colorado connecticut delaware florida georgia
        hawaii idaho illinois indiana iowa kansas kentucky louisiana maine maryland massachusetts
        michigan minnesota mississippi missouri montana nebraska nevada jersey new_mexico carolina
        dakota ohio oklahoma oregon pennsylvania rhode_island tennessee texas utah vermont virginia
        wisconsin wyoming ontario quebec alberta british_columbia nova_scotia queensland tasmania
        bavaria bayern saxony tuscany sicily lombardy provence brittany normandy catalonia cataluña
        andalusia andalucía galicia algarve kerala punjab gujarat maharashtra karnataka bali
        hokkaido""",
        "경기 강원 제주 广东 浙江 四川 江苏",
    ),
    Size.COUNTRY: _listed(
        r"""america us usa uk states united_\w+ canada mexico brazil argentina chile peru colombia
        ireland britain france spain portugal italy germany austria switzerland belgium netherlands
        holland denmark norway sweden finland iceland poland czechia hungary romania croatia greece
        turkey ukraine russia israel iran egypt morocco nigeria kenya ghana africa india pakistan
        bangladesh china japan korea taiwan vietnam thailand malaysia indonesia philippines
        australia new_zealand europe asia españa méxico deutschland""",
        "한국 미국 일본 中国 美国 日本",
    ),
}
_INDOORS = {
    Size.ROOM: re.compile(
        r"(?i)\b(?:\w*room|garage|kitchen|attic|loft|basement|cellar|shed|study|office|hall(?:way)?"
        r"|garden|house|home|car|car park|lot|building|upstairs|downstairs)$"
    ),
    Size.FLOOR: any_of("floor|level|deck|storey"),
    Size.COMPARTMENT: any_of("the (?:in\\w+|front|side|back|top|zip\\w*) (?:pocket|compartment)"),
}


def size_on_the_map(place: str) -> Size:
    return next((size for size, names in _ON_THE_MAP.items() if names.search(place)), Size.SPOT)


def size_indoors(place: str) -> Size:
    return next((size for size, words in _INDOORS.items() if words.search(place)), Size.SPOT)
