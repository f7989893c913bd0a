"""Rules that suit most wikis.

A title must say what the page is, not merely mention it: “Draft: leave policy” is a draft, while “Drafting standard”
and “Meeting notes policy” are not held back. What these miss stays `unknown`, which costs nothing.
"""

from scoring.rules import Rule

DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"

STARTER_RULES = (
    Rule(doc_class="draft", title_pattern=r"^(draft|wip)(:| [-–—] )|[\[(](draft|wip|work in progress)[\])]"),
    Rule(doc_class="draft", path_prefix="drafts/"),
    Rule(doc_class="draft", path_prefix="_drafts/"),
    Rule(doc_class="postmortem", title_pattern=r"^(post-?mortem|incident report)(:| [-–—] )|\bpost-?mortem$"),
    Rule(
        doc_class="security_standard",
        title_pattern=r"^(\S+ ){0,3}(security|encryption|password|classification) standards?$",
    ),
    Rule(doc_class="policy", title_pattern=r"^policy:|^(\S+ ){1,4}policy$"),
    Rule(doc_class="policy", path_prefix="policies/"),
    Rule(doc_class="meeting_notes", title_pattern=rf"^{DATE}\b.*\b(meeting|stand-?up)( notes| minutes)?$"),
    Rule(doc_class="meeting_notes", title_pattern=rf"\bmeeting (notes|minutes)\W+{DATE}\)?$"),
    Rule(doc_class="meeting_notes", path_prefix="meeting-notes/"),
    Rule(doc_class="runbook", title_pattern=r"^run ?book(:| [-–—] )|\srun ?book$"),
    Rule(doc_class="runbook", path_prefix="runbooks/"),
    Rule(doc_class="api_reference", title_pattern=r"\bAPI reference($|:| [-–—] )"),
    Rule(doc_class="onboarding", title_pattern=r"\b(onboarding|new (hire|starter|joiner)) (guide|checklist)$"),
    Rule(doc_class="pricing", title_pattern=r"^pricing$|\b(price list|rate card)( \d{4})?$"),
)
