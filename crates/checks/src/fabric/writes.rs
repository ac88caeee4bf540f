//! What `fabric enforce`, `fabric undo` and `port` can find. They judge as they go.

rules! {
    REFUSED = "change.refused" {
        meaning: "A link was not changed, because that would cut off this machine or the subnet \
                  manager, separate switches, or leave it inactive with no subnet manager; or, in \
                  an undo, because it now leads to another node.",
        fix: "Do it from another host or once a subnet manager runs, or add --force.",
    }
    IMPOSSIBLE = "change.impossible" {
        meaning: "A link was left as it is, because the change cannot be made safely, even by force.",
        fix: "Look at both its ends with `ibscope port NODE:PORT show`.",
    }
    MANAGER_OVERWRITES = "change.manager-overwrites" {
        meaning: "A running subnet manager writes the enabled masks too. Unless told otherwise, \
                  OpenSM enables all that a port supports.",
        fix: "Set force_link_speed, force_link_speed_ext and force_link_width in its configuration \
              to the same masks, or to 0 to leave them alone, and have it read that again.",
    }
    FAILED = "change.failed" {
        meaning: "A link did not take or keep a change, or did not come back, so no further one was started.",
        fix: "`ibscope fabric undo` restores the masks. A link that needs longer to train may yet \
              come up; --wait gives it more time.",
    }
    NOT_AS_INTENDED = "change.not-as-intended" {
        meaning: "A change was made, but the link did not come up at the width and speed intended.",
        fix: "Check that the cable is in and is rated for it, and reseat both ends.",
    }
    NOT_RESTORED = "change.not-restored" {
        meaning: "A port in the undo journal is out of reach, or is not yet as it first was.",
        fix: "Run `ibscope fabric undo` again when it is back, with -C and -P if it is on another \
              subnet. To give it up, remove the journal.",
    }
}
