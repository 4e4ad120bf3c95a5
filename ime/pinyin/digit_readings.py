"""The symbol that stands for an ASCII digit in a word's reading: K8s is read `K ba S`."""

DIGIT_SYLLABLES = {
    "0": "ling",
    "1": "yi",
    "2": "er",
    "3": "san",
    "4": "si",
    "5": "wu",
    "6": "liu",
    "7": "qi",
    "8": "ba",
    "9": "jiu",
}
