"""What came, went or changed between two scans."""

from wi_core.tools.diff import Diff
from wi_core.views.render import render


def diff_html(diff: Diff) -> str:
    return render("diff", diff=diff)
