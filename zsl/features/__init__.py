"""Features of images and of texts."""

from zsl.features.choice import choose_backbone
from zsl.features.images.backbone import Backbone
from zsl.features.images.base import ImageFeatures, Precomputed, features_of
from zsl.features.images.concatenated import Concatenated, block_widths
from zsl.features.images.descriptors import KernelDescriptors
from zsl.features.images.extraction import extract_blocks, extract_with_digests
from zsl.features.images.named import CLIP, AlexNetFC6, DINOv2, Logits, ResNet, SigLIP
from zsl.features.images.pixels import Pixels
from zsl.features.images.reading import digest_of
from zsl.features.text.clsi import CLSI
from zsl.features.text.tfidf import Tfidf

__all__ = [
    "CLIP",
    "CLSI",
    "AlexNetFC6",
    "Backbone",
    "Concatenated",
    "DINOv2",
    "ImageFeatures",
    "KernelDescriptors",
    "Logits",
    "Pixels",
    "Precomputed",
    "ResNet",
    "SigLIP",
    "Tfidf",
    "block_widths",
    "choose_backbone",
    "digest_of",
    "extract_blocks",
    "extract_with_digests",
    "features_of",
]
