// Uses write as a program that knows nothing of RDMA may. The shim must change none of it.
// With a number it prints the nanoseconds that each of so many writes to /dev/null takes.
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int ends[2];
static int cleaned_up;

static void clean_up(int *unused) { cleaned_up = unused != NULL; }

static void *fill_pipe(void *unused) {
    __attribute__((cleanup(clean_up))) int guard = 0;
    char block[512] = {0};
    while (write(ends[1], block, sizeof block) > 0) {}
    return unused;
}

static int time_writes(int count) {
    int null = open("/dev/null", O_WRONLY);
    unsigned doorbell[8] = {28, 8};
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < count; i++) assert(write(null, doorbell, sizeof doorbell) > 0);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / count);
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 1) return time_writes(atoi(argv[1]));
    assert(pipe(ends) == 0);

    // A bad address is an error, and no crash.
    void *volatile nowhere = (void *)64;
    assert(write(ends[1], nowhere, 40) == -1 && errno == EFAULT);

    // Data that looks like the commands to open a device and to make a CQ arrives as it was.
    unsigned sent[][10] = {{0, 10, 64}, {18, 10, 64, 0, 0, 0, 4, 1}}, arrived[10];
    for (int i = 0; i < 2; i++) {
        errno = 42;
        assert(write(ends[1], sent[i], 40) == 40 && errno == 42);
        assert(read(ends[0], arrived, 40) == 40 && !memcmp(arrived, sent[i], 40));
    }
    assert(arrived[7] == 1);

    // A thread that is cancelled in write unwinds through the wrapper.
    pthread_t thread;
    pthread_create(&thread, NULL, fill_pipe, NULL);
    usleep(20000);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    assert(cleaned_up);
}
