// Reaches libibverbs as NCCL does, through dlopen and dlvsym, and makes one CQ on vector 1 and one
// QP. With the argument "deep" it uses RTLD_DEEPBIND. It speaks as queues.c does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <unistd.h>

#define CALL(name, ...) ((__typeof__(&name))dlvsym(verbs, #name, "IBVERBS_1.1"))(__VA_ARGS__)

int main(int argc, char **argv) {
    int deep = argc > 1 && argv[1][0] == 'd' ? RTLD_DEEPBIND : 0;
    void *verbs = dlopen("libibverbs.so.1", RTLD_NOW | deep);
    struct ibv_context *context = CALL(ibv_open_device, CALL(ibv_get_device_list, NULL)[0]);
    struct ibv_cq *cq = CALL(ibv_create_cq, context, 4, NULL, NULL, 1);
    struct ibv_qp_init_attr wish = {
        .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = {1, 1, 1, 1, 0}};
    struct ibv_qp *qp = CALL(ibv_create_qp, CALL(ibv_alloc_pd, context), &wish);
    printf("qp %d %u 0 0\nready\n", getpid(), qp->qp_num);
    fflush(stdout);
    while (getchar() != EOF) {}
}
