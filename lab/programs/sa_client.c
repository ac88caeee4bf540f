/* Sends the SA what Linux's IPoIB, SRP and rdma_cm send, and prints each answer in hex.
 *   sa_client all | join      `join` only joins two groups
 */
#include <endian.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GET = 1, SET = 2, GET_TABLE = 0x12, DELETE = 0x15 };
enum { CLASS_INFO = 0x01, INFORM = 0x03, NODE = 0x11, PORT = 0x12, PATH = 0x35, MEMBER = 0x38 };
enum { MAD = 256, MASK = 48, DATA = 56, ROOM = 1 << 16 };

static umad_port_t own;
static int port, agent;

static void put(uint8_t *to, uint64_t value, int bytes)
{
	while (bytes--)
		to[bytes] = value, value >>= 8;
}

static void gid(uint8_t *to, uint64_t high, uint64_t low)
{
	put(to, high, 8), put(to + 8, low, 8);
}

/* Prints the method, status, AttributeOffset, length, and the first bytes of the data. */
static void ask(const char *name, int method, int attribute, uint32_t modifier, uint64_t mask,
		const uint8_t *record, int shown)
{
	static uint8_t buffer[ROOM];
	static int transaction;
	uint8_t *mad = umad_get_mad(memset(buffer, 0, ROOM));
	int length = ROOM - umad_size();

	put(mad, 0x01030200 | method, 4), put(mad + 8, ++transaction, 8);
	put(mad + 16, attribute, 2), put(mad + 20, modifier, 4), put(mad + MASK, mask, 8);
	memcpy(mad + DATA, record, MAD - DATA);
	umad_set_addr(buffer, own.sm_lid, 1, 0, 0x80010000);
	if (umad_send(port, agent, buffer, MAD, 5000, 0) || umad_recv(port, buffer, &length, 5000) < 0 ||
	    umad_status(buffer))
		fprintf(stderr, "%s: no answer\n", name), exit(1);
	printf("%s: method %02x status %02x%02x offset %d length %d ", name, mad[3], mad[4], mad[5],
	       mad[45], length);
	for (int n = 0; n < shown && !mad[4] && DATA + n < length; n++)
		printf("%02x", mad[DATA + n]);
	puts("");
}

static void member(const char *name, int method, uint64_t mask, uint64_t high, uint64_t low, int state)
{
	uint8_t record[MAD] = { [38] = 0x84, [42] = 0x83, [43] = 0x92 };

	gid(record, high, low), gid(record + 16, be64toh(own.gid_prefix), be64toh(own.port_guid));
	put(record + 32, 0x0b1b, 4), put(record + 40, 0xffff, 2);
	record[48] = state;
	ask(name, method, MEMBER, 0, mask, record, 52);
}

static void path(const char *name, uint64_t mask, uint64_t guid)
{
	uint8_t record[MAD] = { [49] = mask & 0x800 ? 0x81 : 0x01 };

	put(record, mask & 3 ? 0x01061234 : 0, 8), put(record + 50, 0xffff, 2);
	gid(record + 8, be64toh(own.gid_prefix), guid);
	gid(record + 24, be64toh(own.gid_prefix), be64toh(own.port_guid));
	ask(name, GET, PATH, 0, mask, record, 64);
}

int main(int count, char **words)
{
	const uint64_t ipv4 = 0xff12401bffff0000, far = 0x0002c9030000000f;
	const uint8_t empty[MAD] = { 0 };

	if (count != 2 || umad_init() || umad_get_port(NULL, 0, &own))
		return 2;
	port = umad_open_port(NULL, 0), agent = umad_register(port, 3, 2, 1, NULL);
	member("broadcast", SET, 0x10083, ipv4, 0xffffffff, 1);
	member("group of IPoIB", SET, 0x173f7, ipv4, 1, 1);
	if (strcmp(words[1], "all"))
		return umad_close_port(port);

	ask("class", GET, CLASS_INFO, 0, 0, empty, 72);
	member("the same again", SET, 0x173f7, ipv4, 1, 1);
	member("send only", SET, 0x173f7, ipv4, 2, 8);
	member("group of rdma_cm", SET, 0x130c7, 0xff12a01cffff0000, 3, 1);
	member("too little to create", SET, 0x10083, ipv4, 4, 1);
	member("leave", DELETE, 0x10003, ipv4, 1, 1);
	member("leave again", DELETE, 0x10003, ipv4, 1, 1);
	path("path of IPoIB", 0x340c, far);
	path("path of SRP", 0x300f, far);
	path("path of rdma_cm", 0x780f, far);
	path("path of rdma_cm over IPv6", 0x3c0f, far);
	path("path to itself", 0x340c, be64toh(own.port_guid));
	path("path to nobody", 0x340c, 0x1234);
	ask("nodes", GET_TABLE, NODE, 0, 0, empty, 0);
	ask("too many nodes", GET, NODE, 0, 0, empty, 0);
	ask("own node", GET_TABLE, NODE, 0, 1, (uint8_t[MAD]){ [1] = own.base_lid }, 108);
	ask("managers' ports", GET_TABLE, PORT, 1u << 31, 1 << 7, (uint8_t[MAD]){ [27] = 2 }, 4);
	ask("storage ports", GET_TABLE, PORT, 1u << 31, 1 << 7, (uint8_t[MAD]){ [25] = 8 }, 4);
	uint8_t inform[MAD] = { [16] = 0xff, 0xff, [22] = 1, 1, 0xff, 0xff, 0, 64, [30] = 1, [35] = 4 };
	ask("subscribe", SET, INFORM, 0, 0, inform, 36);
	inform[23] = 0;
	ask("unsubscribe", SET, INFORM, 0, 0, inform, 36);
	return umad_close_port(port);
}
