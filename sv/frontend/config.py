"""Front-end options, with the names and defaults of Kaldi's compute-mfcc-feats."""

from dataclasses import dataclass
from functools import cached_property

from sv import limits
from sv.errors import SvError, require_range
from sv.options import check_options, option

WINDOWS = ("povey", "hamming", "hanning", "rectangular", "sine", "blackman")
NORMALIZATIONS = ("none", "mean", "mean-var", "sliding", "sliding-var", "warp")


@dataclass(frozen=True)
class FrontendConfig:
    """These options fix how samples become features. Each field's help gives its unit."""

    sample_frequency: float = option(16000.0, "Sample rate, Hz.", within=(1000, limits.SAMPLE_RATE))
    frame_length: float = option(25.0, "Frame length, ms.", within=(1, 1000))
    frame_shift: float = option(10.0, "Frame shift, ms.", within=(1, 1000))
    dither: float = option(1.0, "Standard deviation of the dither, in 16-bit steps.", within=(0, 32768))
    preemphasis_coefficient: float = option(0.97, "Pre-emphasis.", within=(0, 1))
    remove_dc_offset: bool = option(True, "Subtract each frame's mean.")
    window_type: str = option("povey", "Window.", choices=WINDOWS)
    blackman_coeff: float = option(0.42, "Constant of the Blackman window.", within=(0, 1))
    round_to_power_of_two: bool = option(True, "Pad frames to a power of two.")
    snip_edges: bool = option(True, "Only frames that fit whole; otherwise reflect the ends.")
    num_mel_bins: int = option(23, "Mel filters.", within=(3, 512))
    low_freq: float = option(20.0, "Lower edge of the filters, Hz.")
    high_freq: float = option(0.0, "Upper edge of the filters, Hz; 0 or less counts from Nyquist.")
    vtln_warp: float = option(1.0, "Vocal tract length warp factor.", within=(0.5, 2))
    vtln_low: float = option(100.0, "Lower knee of the warp, Hz.")
    vtln_high: float = option(-500.0, "Upper knee of the warp, Hz; negative counts from Nyquist.")
    use_power: bool = option(True, "Filter the power spectrum; otherwise the magnitude.")
    num_ceps: int = option(13, "Cepstra, counting c0.", within=(1, 512))
    cepstral_lifter: float = option(22.0, "Lifter; 0 for none.", within=(0, 1000))
    root_compression: float = option(
        0.0, "Raise the mel energies to this power instead of taking their log.", within=(0, 1)
    )
    use_energy: bool = option(True, "Log energy in place of c0.")
    raw_energy: bool = option(True, "Take the energy before pre-emphasis and window.")
    energy_floor: float = option(0.0, "Floor on that energy.", within=(0, 1e30))
    htk_compat: bool = option(False, "Put c0 or the energy last, and scale c0 by sqrt(2).")
    drop_c0: bool = option(False, "Leave out c0 or the energy.")
    rasta: bool = option(False, "RASTA-filter the cepstra.")
    delta_order: int = option(0, "1 appends deltas, 2 also their deltas.", within=(0, 4))
    delta_window: int = option(2, "Frames on each side of a delta.", within=(1, 100))
    subtract_mean: bool = option(False, "Subtract the utterance's mean cepstrum, before deltas and frame selection.")
    normalize: str = option("none", "Normalisation of the frames kept, after deltas.", choices=NORMALIZATIONS)
    norm_window: int = option(300, "Frames in the centred window of sliding and warp.", within=(2, 100_000))

    def __post_init__(self) -> None:
        check_options(self)
        require_range("the frame length", self.window_samples, 8, 65536, "samples")
        require_range("--num-ceps", self.num_ceps, 1 + self.drop_c0, self.num_mel_bins, "(--num-mel-bins)")
        if not 0 <= self.low_freq < self.top_frequency <= self.sample_frequency / 2:
            raise SvError(
                f"--low-freq and --high-freq give {self.low_freq:g} to {self.top_frequency:g} Hz, "
                f"which is not within 0 to {self.sample_frequency / 2:g} Hz"
            )

    def __hash__(self) -> int:
        """Hash only a few fields, since each utterance looks its tables up by this."""
        return hash((self.sample_frequency, self.num_mel_bins, self.num_ceps))

    @cached_property
    def window_samples(self) -> int:
        """Return the length of a frame in samples."""
        return int(self.sample_frequency * 0.001 * self.frame_length)

    @cached_property
    def shift_samples(self) -> int:
        """Return the step from one frame to the next, in samples."""
        return int(self.sample_frequency * 0.001 * self.frame_shift)

    @cached_property
    def fft_size(self) -> int:
        """Return the length of a padded frame in samples."""
        return 1 << (self.window_samples - 1).bit_length() if self.round_to_power_of_two else self.window_samples

    @cached_property
    def top_frequency(self) -> float:
        """Return the upper edge of the filters in Hz."""
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    @cached_property
    def static_dim(self) -> int:
        """Return how many cepstra a frame has, before deltas."""
        return self.num_ceps - self.drop_c0

    @cached_property
    def dim(self) -> int:
        """Return how many values a frame has, deltas included."""
        return self.static_dim * (1 + self.delta_order)

    @cached_property
    def needs_energy(self) -> bool:
        """Tell whether the frame's energy is among the features."""
        return self.use_energy and not self.drop_c0

    @cached_property
    def first_sample(self) -> int:
        """Return the sample at which frame 0 starts. It is negative when the ends are reflected."""
        return 0 if self.snip_edges else self.shift_samples // 2 - self.window_samples // 2

    def count_frames(self, samples: int) -> int:
        """Return how many frames this many samples give, and refuse too few for one."""
        shift = self.shift_samples
        window = self.window_samples
        frames = 1 + (samples - window) // shift if self.snip_edges else (samples + shift // 2) // shift
        if frames < 1:
            raise SvError(f"{samples} samples are too few for one frame of {window}")
        return frames
