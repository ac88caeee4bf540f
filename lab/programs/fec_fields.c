/* Prints what libibmad reads from a PortExtendedSpeedsCounters whose bytes count up from 0. */
#include <infiniband/mad.h>
#include <stdio.h>

int main(void)
{
    enum MAD_FIELDS fields[] = {
        IB_PESC_PORT_SELECT_F,
        IB_PESC_SYNC_HDR_ERR_CTR_F,
        IB_PESC_UNK_BLOCK_CTR_F,
        IB_PESC_FEC_CORR_BLOCK_CTR_LANE0_F,
        IB_PESC_FEC_CORR_BLOCK_CTR_LANE11_F,
        IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE0_F,
        IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE11_F,
        IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE0_F,
        IB_PESC_PORT_FEC_CORR_BLOCK_CTR_F,
        IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F,
        IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F,
    };
    uint8_t data[256];

    for (int i = 0; i < 256; i++)
        data[i] = i;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        printf("%u\n", mad_get_field(data, 0, fields[i]));
    return 0;
}
