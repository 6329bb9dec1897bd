"""Features of images and of texts."""

from zsl.features.images.alexnet import AlexNetFC6
from zsl.features.images.base import ImageFeatures, Precomputed, features_of
from zsl.features.images.clip import CLIP
from zsl.features.images.concatenated import Concatenated, block_widths
from zsl.features.images.descriptors import KernelDescriptors
from zsl.features.images.dinov2 import DINOv2
from zsl.features.images.pixels import Pixels
from zsl.features.images.resnet import Logits, ResNet
from zsl.features.images.siglip import SigLIP
from zsl.features.text.clsi import CLSI
from zsl.features.text.tfidf import Tfidf

__all__ = [
    "CLIP",
    "CLSI",
    "AlexNetFC6",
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
    "features_of",
]
