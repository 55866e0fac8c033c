"""The EERs, in percent, that the two papers print."""

NOISE_PAPER = (
    "Moreno-Daniel, Nolazco-Flores, Wada and Juang, "
    "“Acoustic model enhancement: an adaptation technique for speaker verification under noisy environments”"
)
REVERB_PAPER = (
    "Brutti and Omologo, “Geometric contamination for GMM/UBM speaker verification in reverberant environments”"
)

_SNRS = (5, 10, 15, 20, 25)
_TIMIT = {
    ("f", "ACI"): (47, 42, 31, 18, 11),
    ("f", "ACII"): (10, 4.4, 2.2, 1.8, 1.8),
    ("f", "ACIII"): (5.1, 4.8, 3.7, 3.3, 2.2),
    ("f", "ACIV"): (2.2, 2.6, 2.1, 2.2, 1.9),
    ("f", "ACV"): (6.2, 3.3, 1.9, 1.8, 1.8),
    ("m", "ACI"): (47, 41, 30, 19, 10),
    ("m", "ACII"): (9.2, 4.5, 1.8, 1.4, 1.2),
    ("m", "ACIII"): (5.8, 5.1, 4.1, 3.4, 2.5),
    ("m", "ACIV"): (3.6, 2.6, 1.9, 1.8, 1.4),
    ("m", "ACV"): (4.6, 2.6, 1.7, 1.5, 1.4),
    ("f", "AC1"): (47, 41, 28, 17, 10),
    ("f", "AC2"): (43, 35, 21, 8.9, 4.4),
    ("f", "AC3"): (14, 9.9, 7, 5.2, 3.7),
    ("f", "AC4"): (15, 9.7, 6.2, 5.2, 3.3),
    ("f", "AC5"): (43, 35, 21, 8.1, 4.1),
    ("m", "AC1"): (46, 39, 29, 18, 9.6),
    ("m", "AC2"): (40, 30, 18, 8.6, 4.1),
    ("m", "AC3"): (15, 10, 6.4, 4.7, 3.2),
    ("m", "AC4"): (15, 9.1, 6, 3.7, 2.5),
    ("m", "AC5"): (40, 30, 17, 7.8, 3.6),
}

# By condition, system and group.
TIMIT_EERS = {("clean", "AC0", "f"): 1.8, ("clean", "AC0", "m"): 1.2} | {
    (f"white_{snr}dB", system, gender): eer
    for (gender, system), eers in _TIMIT.items()
    for snr, eer in zip(_SNRS, eers)
}
# In the authors' own measured room.
APASCI_EERS = {"mismatch": 4.01, "order_18": 2.57}
