//! What keeps a link from coming up at its ports' speed.

rules! {
    SPEED = "cable.speed" {
        meaning: "A link runs below its ports' speed because of its cable: the cable is rated for \
                  no more, or it and the port agree on nothing faster.",
        fix: "Use a cable that is rated for the ports' speed, and that the adapter's firmware \
              supports.",
    }
    FIRMWARE_REPORT = "cable.firmware-report" {
        meaning: "A Mellanox adapter's firmware says why its link is down or poor, as `mlxlink` \
                  shows it. It is a note for a port that was switched off, or that looks unused.",
        fix: "Follow the firmware's recommendation. If it names none, reseat the cable at both \
              ends, and then try another.",
    }
}
