"""The start of an exported graph: from an image of any size to the fixed sizes that the networks take.

It is written in ONNX's own text form. Its sizes depend on the image, which tracing does not follow well.
"""

import onnx

from zsl.features.images.traceable import View

# With these settings ONNX's Resize is Pillow's.
_RESIZE = 'Resize <mode = "{filter}", antialias = 1, cubic_coeff_a = -0.5, exclude_outside = 1>'

_SQUASHED = """
    <int64[1] batch = {{0}}, int64[4] sizes = {{1, 3, {resize}, {resize}}}>
{{
    planes = Transpose <perm = [2, 0, 1]> (image)
    batched = Unsqueeze(planes, batch)
    resized = RESIZE (batched, "", "", sizes)
    colours_last = Transpose <perm = [0, 2, 3, 1]> (resized)
    pixels = Cast <to = 1> (colours_last)
}}"""

# A long, thin strip is first cut to eight times its width, as the extractors do, to bound the memory.
_CROPPED = """
    <int64[1] batch = {{0}}, int64[2] leading = {{1, 3}}, int64[2] axes = {{2, 3}}, int64 eight = {{8}},
     int64 resize = {{{resize}}}, int64 crop = {{{crop}}}, float half = {{0.5}}>
{{
    size = Shape <end = 2> (image)
    shorter = ReduceMin(size)
    longest = Mul(shorter, eight)
    kept = Min(size, longest)
    trimmed = CenterCropPad <axes = [0, 1]> (image, kept)
    planes = Transpose <perm = [2, 0, 1]> (trimmed)
    batched = Unsqueeze(planes, batch)

    enlarged = Mul(kept, resize)
    scaled = Div(enlarged, shorter)
    sizes = Concat <axis = 0> (leading, scaled)
    resized = RESIZE (batched, "", "", sizes)

    spare = Sub(scaled, crop)
    spare_real = Cast <to = 1> (spare)
    margin = Mul(spare_real, half)
    margin_whole = Round(margin)
    start = Cast <to = 7> (margin_whole)
    stop = Add(start, crop)
    cropped = Slice(resized, start, stop, axes)
    colours_last = Transpose <perm = [0, 2, 3, 1]> (cropped)
    pixels = Cast <to = 1> (colours_last)
}}"""


def scaling_graph(view: View, prefix: str) -> onnx.GraphProto:
    """From `image`, uint8 (height, width, 3), to `<prefix>pixels`, float (1, side, side, 3)."""
    body = (_CROPPED if view.crop else _SQUASHED).replace("RESIZE", _RESIZE).format(**view._asdict())
    head = f"scaling (uint8[height, width, 3] image) => (float[1, {view.side}, {view.side}, 3] pixels)"
    return onnx.compose.add_prefix_graph(onnx.parser.parse_graph(head + body), prefix, rename_inputs=False)
