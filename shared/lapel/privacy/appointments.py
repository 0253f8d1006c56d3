"""Tells health appointments by their titles, which are too short for the gate's model to judge."""

import re

_OF_HEALTH = re.compile(
    r"\b(?:dent(?:ist|al)\w*|hygienist|orthodont\w+|root canal|doctor\w*|dr|doc(?= app)|gp|nurse"
    r"|physician|midwife|hospital|clinic|surgery|surgeon|medical|pharmacy|prescription|check-?up"
    r"|\w*therap(?:y|ist)|physio|chiro(?:practor)?|osteopath|acupuncture|counsell?(?:ing|or)|cbt"
    r"|psych\w*|shrink|rehab|(?:aa|na) meeting|opticians?|optometrist|(?:eye|hearing) (?:test|exam)"
    r"|(?:cardi|dermat|onc|neur|ur|gyna?ec|radi|ophthalm|endocrin|rheumat|audi|gastroenter"
    r"|ha?emat|nephr|pulmon|immun)olog\w+|pa?ediatric\w*|podiatr\w+|orthopa?edi\w+|dieti[ct]ian"
    r"|obstetric\w*|ob[/-]?gyn|(?:ante|pre|post)natal|ivf|fertility|annual physical|mri|ct scan"
    r"|x-?ray|ultrasound|mammogram|smear|biopsy|\w+oscopy|\w+ectomy|chemo|dialysis|bloods|bloodwork"
    r"|blood (?:test|work|draw|pressure)s?|vaccin\w+|(?:flu|covid) (?:jab|shot|booster)|meds"
    r"|medication|pills?|insulin|\w*arzt\w*|\w*ärztin|klinik|krankenhaus|médecin|hôpital|kiné\w*"
    r"|médic[oa]|clínica)\b|医院|牙医|看病|体检|병원|치과|진료",
    re.IGNORECASE,
)


def is_health_appointment(text: str) -> bool:
    """It reads the title, the place and the people. The gate's model reads the notes."""
    return bool(_OF_HEALTH.search(text.partition("\n\n")[0]))
