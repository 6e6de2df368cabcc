/* Prints each wake word that an INMP441 hears. Its L/R pin goes to ground. Needs version 3 of the ESP32 core. */
#include <ESP_I2S.h>
#include <@{name}_model.h>

#define SCK_PIN 5
#define WS_PIN 2 /* on the ESP32-C3, 18 is USB, and on the first ESP32, 6 is flash */
#define SD_PIN 4

static I2SClass microphone;

static void on_word(const char *text) { Serial.println(text); }

@{hear}

@{hear_i2s}

@{halt}

void setup() {
    Serial.begin(115200);
    if (!(state = @{name}_start(&memory))) halt("The model in flash is damaged");
    microphone.setPins(SCK_PIN, WS_PIN, -1, SD_PIN);
    if (!microphone.begin(I2S_MODE_STD, SW_SAMPLE_RATE, I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_MONO, I2S_STD_SLOT_LEFT)) {
        halt("The microphone did not start");
    }
}

void loop() { /* the driver holds 90 ms of sound, so nothing here may take longer */
    static int32_t wide[CHUNK];
    hear_i2s(wide, microphone.readBytes((char *)wide, sizeof wide) / sizeof *wide);
}
