# The room of --t60s: a talker near the centre faces a wall microphone 3.5 m away. Metres and degrees; an azimuth of -
# makes the source omnidirectional.
# shellcheck shell=bash disable=SC2034
room=6,4,4
source=3.55,1.9,1.7
mic=0.05,1.9,1.6
azimuth=180
