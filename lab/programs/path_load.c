/* Asks the SA for paths to random hosts of a generated fat tree, as IPoIB does, 8 at a time.
 *   path_load HOSTS SECONDS      prints the paths that it got, and the longest wait in ms
 */
#include <endian.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WINDOW = 8, MAD = 256, LONGEST_WAIT_MS = 60000 };

static double now_ms(void)
{
	struct timespec now;

	return clock_gettime(CLOCK_MONOTONIC, &now), now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int count, char **words)
{
	static uint64_t buffer[64];
	double sent_at[WINDOW], longest = 0;
	umad_port_t own;
	long paths = 0;

	if (count != 3 || umad_init() || umad_get_port(NULL, 0, &own))
		return 2;
	int port = umad_open_port(NULL, 0), agent = umad_register(port, 3, 2, 1, NULL);
	uint64_t *mad = umad_get_mad(buffer);
	double end = now_ms() + 1e3 * atoi(words[2]);

	for (int sent = 0, waiting = 0, slot; sent < WINDOW || waiting;) {
		if (sent < WINDOW) {
			slot = sent;
		} else {
			int length = MAD;

			/* The first word ends in the status. */
			if (umad_recv(port, buffer, &length, LONGEST_WAIT_MS) < 0 || be64toh(mad[0]) >> 16 & 0xffff)
				return 1;
			slot = be64toh(mad[1]) % WINDOW, paths++, waiting--;
			if (now_ms() - sent_at[slot] > longest)
				longest = now_ms() - sent_at[slot];
			if (now_ms() > end)
				continue;
		}
		memset(buffer, 0, sizeof buffer);
		mad[0] = htobe64(0x01030201ull << 32), mad[1] = htobe64(++sent * WINDOW + slot);
		mad[2] = htobe64(0x35ull << 48), mad[6] = htobe64(0x340c);
		mad[8] = mad[10] = own.gid_prefix, mad[11] = own.port_guid;
		mad[9] = htobe64(0x0002c90300000001 + 2 * (rand() % atoi(words[1])));
		mad[13] = htobe64(0x0001ffffull << 32);
		umad_set_addr(buffer, own.sm_lid, 1, 0, 0x80010000);
		sent_at[slot] = now_ms(), waiting++;
		umad_send(port, agent, buffer, MAD, LONGEST_WAIT_MS, 0);
	}
	printf("%ld %.0f\n", paths, longest);
	return umad_close_port(port);
}
