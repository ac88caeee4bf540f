// Preloaded behind the shim, it refuses verbs ioctls as older kernels do, so that libibverbs falls
// back. OLD_KERNEL=write refuses them all; any other value leaves only INVOKE_WRITE.
#include <errno.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int fd, unsigned long request, struct ib_uverbs_ioctl_hdr *command) {
    if (request == RDMA_VERBS_IOCTL) {
        int none = !strcmp(getenv("OLD_KERNEL"), "write");
        if (none || command->object_id || command->method_id) {
            errno = none ? ENOTTY : EPROTONOSUPPORT;
            return -1;
        }
    }
    return syscall(SYS_ioctl, fd, request, command);
}
