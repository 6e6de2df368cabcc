/* Prints each wake word that an INMP441 hears. Its L/R pin goes to ground. */
#include <stdio.h>

#include "driver/i2s_std.h"
#include "esp_attr.h"
#include "@{name}_model.h"

#define SCK_PIN GPIO_NUM_5
#define WS_PIN GPIO_NUM_2 /* on the ESP32-C3, 18 is USB, and on the first ESP32, 6 is flash */
#define SD_PIN GPIO_NUM_4

static void on_word(const char *word) { printf("%s\n", word); }

@{hear}

@{hear_i2s}

static volatile bool overran;

static bool IRAM_ATTR on_overrun(i2s_chan_handle_t channel, i2s_event_data_t *event, void *context) {
    overran = true;
    return false;
}

static i2s_chan_handle_t start_microphone(void) {
    i2s_chan_handle_t channel;
    i2s_chan_config_t buffers = I2S_CHANNEL_DEFAULT_CONFIG(I2S_NUM_AUTO, I2S_ROLE_MASTER);
    i2s_std_config_t format = {
        .clk_cfg = I2S_STD_CLK_DEFAULT_CONFIG(SW_SAMPLE_RATE),
        .slot_cfg = I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_MONO),
        .gpio_cfg = {.mclk = I2S_GPIO_UNUSED, .bclk = SCK_PIN, .ws = WS_PIN, .dout = I2S_GPIO_UNUSED, .din = SD_PIN},
    };
    const i2s_event_callbacks_t callbacks = {.on_recv_q_ovf = on_overrun};
    buffers.dma_desc_num = 8; /* 128 ms, since the work comes in bursts */
    buffers.dma_frame_num = CHUNK;
    format.slot_cfg.slot_mask = I2S_STD_SLOT_LEFT;
    ESP_ERROR_CHECK(i2s_new_channel(&buffers, NULL, &channel));
    ESP_ERROR_CHECK(i2s_channel_init_std_mode(channel, &format));
    ESP_ERROR_CHECK(i2s_channel_register_event_callback(channel, &callbacks, NULL));
    ESP_ERROR_CHECK(i2s_channel_enable(channel));
    return channel;
}

void app_main(void) {
    if (!(state = @{name}_start(&memory))) {
        puts("The model in flash is damaged");
        return;
    }
    const i2s_chan_handle_t microphone = start_microphone();
    for (;;) {
        static int32_t wide[CHUNK];
        size_t bytes;
        ESP_ERROR_CHECK(i2s_channel_read(microphone, wide, sizeof wide, &bytes, 1000));
        hear_i2s(wide, bytes / sizeof *wide);
        if (overran) {
            overran = false;
            puts("Overrun: some sound was lost");
        }
    }
}
