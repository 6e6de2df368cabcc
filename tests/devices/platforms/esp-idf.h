#include "stand_in.h"

enum { GPIO_NUM_2, GPIO_NUM_4, GPIO_NUM_5, I2S_GPIO_UNUSED, I2S_STD_SLOT_LEFT, I2S_DATA_BIT_WIDTH_32BIT = 32 };
typedef void *i2s_chan_handle_t, i2s_event_data_t;
typedef struct { int dma_desc_num, dma_frame_num; } i2s_chan_config_t;
typedef struct { bool (*on_recv_q_ovf)(i2s_chan_handle_t, i2s_event_data_t *, void *); } i2s_event_callbacks_t;
typedef struct {
    int clk_cfg;
    struct { int bits, slot_mask; } slot_cfg;
    struct { int mclk, bclk, ws, dout, din; } gpio_cfg;
} i2s_std_config_t;

#define IRAM_ATTR
#define ESP_ERROR_CHECK(call) (void)(call)
#define I2S_CHANNEL_DEFAULT_CONFIG(...) {0}
#define I2S_STD_CLK_DEFAULT_CONFIG(rate) rate
#define I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(bits, mode) {bits}
#define i2s_new_channel(config, sender, receiver) (*(receiver) = config)
#define i2s_channel_init_std_mode(channel, config) assert((config)->clk_cfg == 16000 && (config)->slot_cfg.bits == 32)
#define i2s_channel_register_event_callback IGNORED
#define i2s_channel_enable IGNORED
#define i2s_channel_read(channel, buffer, size, read, timeout) (*(read) = listen_to(buffer, size))

void app_main(void);
int main(void) { app_main(); }
