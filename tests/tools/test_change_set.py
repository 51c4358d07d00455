"""A call that fails halfway must leave no trace in the plan that the reply's other calls share."""

from acp_server.plans import Delete
from acp_server.tools.change_set import ChangeSet, FileChange


def test_a_copy_keeps_nothing_of_a_later_call():
    def one_edit():
        return ChangeSet(context=None, files={"/a.py": FileChange("a\n", "a\n", "b\n")})

    changes = one_edit()
    before = changes.copy()
    changes.files["/a.py"].text = "c\n"
    changes.others.append(Delete("/b.py", ""))
    changes.unread.add("/b.py")
    changes.guarded.add("/b.py")
    changes.renames["total"] = "amount"
    changes.warnings.append("The rename leaves the word total on 1 line.")
    changes.notes.append("notes.md:1: total")
    assert before == one_edit()
