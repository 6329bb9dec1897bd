"""The start of an exported graph: from images of any size to the fixed sizes that the networks take.

It is written in ONNX's own text form. Its sizes depend on the image, which tracing does not follow well.
"""

import onnx

from zsl.features.images.traceable import View

# With these settings ONNX's Resize is Pillow's.
_RESIZE = 'Resize <mode = "{filter}", antialias = 1, cubic_coeff_a = -0.5, exclude_outside = 1>'

_SQUASHED = """
    <int64[3] each = {{3, {resize}, {resize}}}>
{{
    count = Shape <end = 1> (images)
    sizes = Concat <axis = 0> (count, each)
    planes = Transpose <perm = [0, 3, 1, 2]> (images)
    resized = RESIZE (planes, "", "", sizes)
    colours_last = Transpose <perm = [0, 2, 3, 1]> (resized)
    pixels = Cast <to = 1> (colours_last)
}}"""

# A long, thin strip is first cut to eight times its width, as the extractors do, to bound the memory.
_CROPPED = """
    <int64[1] colours = {{3}}, int64[2] axes = {{2, 3}}, int64 eight = {{8}},
     int64 resize = {{{resize}}}, int64 crop = {{{crop}}}, float half = {{0.5}}>
{{
    count = Shape <end = 1> (images)
    size = Shape <start = 1, end = 3> (images)
    shorter = ReduceMin(size)
    longest = Mul(shorter, eight)
    kept = Min(size, longest)
    trimmed = CenterCropPad <axes = [1, 2]> (images, kept)
    planes = Transpose <perm = [0, 3, 1, 2]> (trimmed)

    enlarged = Mul(kept, resize)
    scaled = Div(enlarged, shorter)
    sizes = Concat <axis = 0> (count, colours, scaled)
    resized = RESIZE (planes, "", "", sizes)

    spare = Sub(scaled, crop)
    spare_real = Cast <to = 1> (spare)
    margin = Mul(spare_real, half)
    margin_whole = {rounding}(margin)
    start = Cast <to = 7> (margin_whole)
    stop = Add(start, crop)
    cropped = Slice(resized, start, stop, axes)
    colours_last = Transpose <perm = [0, 2, 3, 1]> (cropped)
    pixels = Cast <to = 1> (colours_last)
}}"""

_BATCH_OF_ONE = """one (uint8[height, width, 3] image) => (uint8[1, height, width, 3] images)
    <int64[1] first_axis = {0}>
{
    images = Unsqueeze(image, first_axis)
}"""


def scaling_graph(view: View, prefix: str) -> onnx.GraphProto:
    """From `images`, uint8 (n, height, width, 3), to `<prefix>pixels`, float (n, side, side, 3)."""
    body = (_CROPPED if view.crop else _SQUASHED).replace("RESIZE", _RESIZE)
    body = body.format(**view._asdict(), rounding="Floor" if view.round_down else "Round")
    head = f"scaling (uint8[n, height, width, 3] images) => (float[n, {view.side}, {view.side}, 3] pixels)"
    return onnx.compose.add_prefix_graph(onnx.parser.parse_graph(head + body), prefix, rename_inputs=False)


def batch_of_one_graph() -> onnx.GraphProto:
    """From one `image` to `images`."""
    return onnx.parser.parse_graph(_BATCH_OF_ONE)
