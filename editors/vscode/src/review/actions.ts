// What the lens and the box of a change offer.
import type { Change } from "./waiting";

/** `name` is that of its command. */
interface Action {
  name: string;
  icon: string;
  title: string;
}

const action = (name: string, icon: string, title: string): Action => ({ name, icon, title });

export function actionsOf({ item, hunk, applied }: Change): Action[] {
  const edit = item.editable
    ? [action("editHunk", "edit", hunk?.conflict ? "Compare and Edit" : "Edit")]
    : [];
  if (applied) {
    const revert = hunk?.conflict ? [] : [action("revertHunk", "discard", "Revert")];
    return [action("keepHunk", "check", "Keep"), ...revert, ...edit];
  }
  if (hunk?.conflict) {
    const take = item.editable ? [action("takeBatons", "check", "Take Baton's")] : [];
    return [action("keepMine", "close", "Keep Mine"), ...take, ...edit];
  }
  const comment = item.redoable ? [action("commentOnHunk", "comment", "Comment")] : [];
  return [
    action("acceptHunk", "check", "Accept"),
    action("rejectHunk", "close", "Reject"),
    ...edit,
    ...comment,
  ];
}
