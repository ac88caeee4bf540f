/* Prints a reply to DCB_CMD_IEEE_GET, made of the kernel's own structures and constants,
 * in the order of dcbnl_ieee_fill() in net/dcb/dcbnl.c. */
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <string.h>

static _Alignas(4) char message[2048];
static size_t used = NLMSG_SPACE(sizeof(struct dcbmsg));

static struct nlattr *put(int type, const void *value, size_t size)
{
    struct nlattr *attribute = (struct nlattr *)(message + used);
    *attribute = (struct nlattr){ NLA_HDRLEN + size, type };
    memcpy(attribute + 1, value, size);
    used += NLA_ALIGN(attribute->nla_len);
    return attribute;
}

static void end(struct nlattr *nest)
{
    nest->nla_len = message + used - (char *)nest;
}

int main(void)
{
    struct ieee_ets ets = { .ets_cap = 8 };
    struct ieee_pfc pfc = { .pfc_cap = 8, .pfc_en = 1 << 3, .delay = 7 };
    struct ieee_pfc peer = { .pfc_cap = 2, .pfc_en = 1 << 4 };
    struct dcbnl_buffer buffers = { .prio2buffer[3] = 1, .buffer_size = { 19872, 262016 } };
    struct dcb_app applications[] = {
        { .selector = IEEE_8021QAZ_APP_SEL_DSCP, .priority = 3, .protocol = 26 },
        { .selector = IEEE_8021QAZ_APP_SEL_DGRAM, .priority = 5, .protocol = 53 },
        { .selector = IEEE_8021QAZ_APP_SEL_DSCP, .priority = 6, .protocol = 48 },
    };
    __u8 dcbx = DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE;

    put(DCB_ATTR_IFNAME, "eth0", 5);
    struct nlattr *ieee = put(DCB_ATTR_IEEE, "", 0);
    put(DCB_ATTR_IEEE_ETS, &ets, sizeof ets);
    put(DCB_ATTR_IEEE_PFC, &pfc, sizeof pfc);
    put(DCB_ATTR_DCB_BUFFER, &buffers, sizeof buffers);
    struct nlattr *table = put(DCB_ATTR_IEEE_APP_TABLE, "", 0);
    for (size_t i = 0; i < sizeof applications / sizeof *applications; i++)
        put(DCB_ATTR_IEEE_APP, &applications[i], sizeof *applications);
    end(table);
    put(DCB_ATTR_IEEE_PEER_PFC, &peer, sizeof peer);
    end(ieee);
    put(DCB_ATTR_DCBX, &dcbx, 1);

    struct nlmsghdr *header = (struct nlmsghdr *)message;
    *header = (struct nlmsghdr){ .nlmsg_len = used, .nlmsg_type = RTM_GETDCB };
    ((struct dcbmsg *)NLMSG_DATA(header))->cmd = DCB_CMD_IEEE_GET;
    return fwrite(message, used, 1, stdout) != 1;
}
