"""What the reports' terms mean, for a reader who is new to them."""

_SPIKES = {
    "Spikes, operations": "What the network costs. Its neurons speak in short pulses, or spikes. Synaptic operations "
    "are the arithmetic that spikes cause, and neuron operations happen whether or not any arrive.",
}
_INTERVAL = {"95% interval": "The range in which the true figure very likely lies. More audio narrows it."}

OF_A_WORD = {
    "Take": "One recording of someone who says the word.",
    "Negatives": "The audio without the word: other speech, music and household sound. Only the speech can show "
    "that it seldom wakes by mistake.",
    "Recall": "The share of the takes in which the model heard the word. Higher is better.",
    "False accept": "The model woke although nobody said the word. Fewer is better.",
    **_INTERVAL,
    "Score, threshold": "The model scores the sound all the time, from 0 to 1, and wakes when the score reaches the "
    "threshold. A lower threshold hears more takes, and lets more false accepts through.",
    "Sensitivity": "A threshold that has a name: low, medium or high. High hears the most, and errs the most.",
    "Condition": "The same takes, made harder in one way, such as by noise or an echo. “As recorded” is each file as "
    "it is. In the others, the takes are joined into one stream over faint hiss.",
    "dB, SNR": "The signal-to-noise ratio, in decibels. At 20 dB the noise is faint, at 0 dB it is as loud as the "
    "word, and at -5 dB it is louder.",
    "Delay": "The time from the word's end until the model wakes. It is negative if the model wakes before the end.",
    "Repeat, extra": "A second detection of one take, and a detection between the takes. Both should be rare.",
    **_SPIKES,
    "Asleep": "In steady sound the model skips nearly all of its work.",
}
OF_COMMANDS = {
    "Clip": "One recording of someone who says one of the words.",
    "Split": "The part of the clips that was measured. Dev is for making choices, and test for the last measurement.",
    "Accuracy": "The share of the clips in which the model named the right word. Higher is better.",
    **_INTERVAL,
    "Recall in a stream": "The share of the words that the model named while it listened without a break.",
    "False trigger": "The model named a word in the negatives, which is the audio without any of its words.",
    **_SPIKES,
    "Sparse": "The share of its chances to spike that a stage left unused. Sparser is cheaper.",
    "µJ at 45 nm": "Microjoules that the arithmetic would take on a 45 nm chip. It is an estimate, for comparing.",
}
