// Makes CQs and QPs on the first RDMA device, all asking for vector 1.
//
//   queues pattern       six QPs that share three CQs
//   queues threads       a CQ and a QP from each of eight threads, which then end
//   queues family        a CQ and a QP before a fork, in the child, and after the child's exec
//   queues churn         opens the device and makes and destroys queues many times, then keeps one
//   queues extended      a CQ and a QP through the extended write commands
//   queues many N        N QPs, ten to a CQ
//   queues loop N        prints the seconds that N posts and polls take, and ends
//
// It prints "qp PID QPN SEND RECV" for each QP, with the CQs numbered as they were made, then
// "ready", and keeps the queues until its input ends.
#include <infiniband/verbs.h>
#include <pthread.h>
#include <rdma/ib_user_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(value) ({ __auto_type got = (value); if (!got) { perror(#value); exit(1); } got; })

static struct ibv_context *context;
static struct ibv_pd *pd;
static long cqs_made;

static void open_device(void) {
    context = MUST(ibv_open_device(MUST(ibv_get_device_list(NULL))[0]));
    pd = MUST(ibv_alloc_pd(context));
}

static struct ibv_cq *new_cq(void) {
    return MUST(ibv_create_cq(context, 4, (void *)__sync_fetch_and_add(&cqs_made, 1), NULL, 1));
}

static struct ibv_qp *quiet_qp(struct ibv_cq *send, struct ibv_cq *recv) {
    struct ibv_qp_init_attr wish = {
        .send_cq = send, .recv_cq = recv, .qp_type = IBV_QPT_RC, .cap = {1, 1, 1, 1, 0}};
    return MUST(ibv_create_qp(pd, &wish));
}

static void new_qp(struct ibv_cq *send, struct ibv_cq *recv) {
    printf("qp %d %u %ld %ld\n", getpid(), quiet_qp(send, recv)->qp_num, (long)send->cq_context,
           (long)recv->cq_context);
}

static void *new_pair(void *unused) {
    struct ibv_cq *cq = new_cq();
    new_qp(cq, cq);
    return unused;
}

static void pattern(void) {
    struct ibv_cq *a = new_cq(), *b = new_cq();
    struct ibv_cq_init_attr_ex wish = {.cqe = 4, .cq_context = (void *)2, .comp_vector = 1};
    struct ibv_cq *c = ibv_cq_ex_to_cq(MUST(ibv_create_cq_ex(context, &wish)));
    struct ibv_cq *pairs[][2] = {{a, a}, {a, b}, {b, a}, {c, c}, {b, c}, {a, a}};
    for (int i = 0; i < 6; i++) new_qp(pairs[i][0], pairs[i][1]);
}

static void threads(void) {
    pthread_t all[8];
    for (int i = 0; i < 8; i++) pthread_create(&all[i], NULL, new_pair, NULL);
    for (int i = 0; i < 8; i++) pthread_join(all[i], NULL);
}

static void family(char *self) {
    new_pair(NULL);
    if (fork()) exit(wait(NULL) < 0);
    open_device();
    new_pair(NULL);
    if (fork()) exit(wait(NULL) < 0);
    execl(self, self, "many", "1", NULL);
    exit(1);
}

static void churn(void) {
    for (int round = 0; round < 40; round++) {
        struct ibv_cq *cq = new_cq();
        for (int i = 0; i < 5; i++) ibv_destroy_qp(quiet_qp(cq, cq));
        ibv_close_device(context);
        // Another file takes the descriptor, so that the next context has a new one.
        if (round % 2) MUST(fopen("/dev/null", "w"));
        open_device();
    }
    struct ibv_cq *cq = new_cq();
    for (int i = 0; i < 200; i++) ibv_destroy_qp(quiet_qp(cq, cq));
    new_qp(cq, cq);
}

// libibverbs uses these commands only for features that Soft-RoCE lacks.
static void write_extended(unsigned command, void *body, size_t size, void *answer, size_t core) {
    struct {
        struct ib_uverbs_cmd_hdr head;
        struct ib_uverbs_ex_cmd_hdr more;
        char body[128];
    } request = {{IB_USER_VERBS_CMD_FLAG_EXTENDED | command, size / 8, core / 8},
                 {.response = (uintptr_t)answer, .provider_out_words = 4}, {0}};
    memcpy(request.body, body, size);
    MUST(write(context->cmd_fd, &request, 24 + size) > 0);
}

static void extended(void) {
    struct { struct ib_uverbs_ex_create_cq_resp core; char driver[32]; } cq = {0};
    struct { struct ib_uverbs_ex_create_qp_resp core; char driver[32]; } qp = {0};
    struct ib_uverbs_ex_create_cq new_cq = {.cqe = 4, .comp_vector = 1, .comp_channel = -1};
    write_extended(IB_USER_VERBS_EX_CMD_CREATE_CQ, &new_cq, sizeof new_cq, &cq, sizeof cq.core);
    unsigned handle = cq.core.base.cq_handle;
    struct ib_uverbs_ex_create_qp new_qp = {
        .pd_handle = pd->handle, .send_cq_handle = handle, .recv_cq_handle = handle,
        .max_send_wr = 1, .max_recv_wr = 1, .qp_type = IBV_QPT_RC};
    write_extended(IB_USER_VERBS_EX_CMD_CREATE_QP, &new_qp, sizeof new_qp, &qp, sizeof qp.core);
    printf("qp %d %u 0 0\n", getpid(), qp.core.base.qpn);
}

static void many(int count) {
    struct ibv_cq *cq = NULL;
    for (int i = 0; i < count; i++) {
        if (i % 10 == 0) cq = new_cq();
        new_qp(cq, cq);
    }
}

// Empty RDMA writes over a QP that is connected to itself.
static void loop(int count) {
    struct ibv_cq *cq = new_cq();
    struct ibv_qp *qp = quiet_qp(cq, cq);
    struct ibv_qp_attr to = {
        .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE, .path_mtu = IBV_MTU_1024,
        .dest_qp_num = qp->qp_num, .timeout = 20, .retry_cnt = 7,
        .ah_attr = {.is_global = 1, .port_num = 1, .grh = {.sgid_index = 1, .hop_limit = 1}}};
    MUST(!ibv_query_gid(context, 1, 1, &to.ah_attr.grh.dgid));
    int steps[] = {
        IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
            IBV_QP_MIN_RNR_TIMER,
        IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
            IBV_QP_MAX_QP_RD_ATOMIC};
    for (int i = 0; i < 3; i++) {
        to.qp_state = IBV_QPS_INIT + i;
        MUST(!ibv_modify_qp(qp, &to, IBV_QP_STATE | steps[i]));
    }

    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < count; i++) {
        struct ibv_send_wr work = {.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED}, *bad;
        struct ibv_wc done;
        MUST(!ibv_post_send(qp, &work, &bad));
        while (!ibv_poll_cq(cq, 1, &done)) {}
        MUST(done.status == IBV_WC_SUCCESS);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9);
    exit(0);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    int count = argc > 2 ? atoi(argv[2]) : 0;
    setlinebuf(stdout);
    open_device();
    if (!strcmp(mode, "pattern")) pattern();
    else if (!strcmp(mode, "threads")) threads();
    else if (!strcmp(mode, "family")) family(argv[0]);
    else if (!strcmp(mode, "churn")) churn();
    else if (!strcmp(mode, "extended")) extended();
    else if (!strcmp(mode, "many")) many(count);
    else if (!strcmp(mode, "loop")) loop(count);
    else return 2;
    puts("ready");
    while (getchar() != EOF) {}
}
