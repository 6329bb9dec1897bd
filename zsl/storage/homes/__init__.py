"""The module that declares each part. Only those that a file needs are imported, and never a name from it."""

from zsl.storage.homes import classification, features, regression

HOMES = classification.HOMES | features.HOMES | regression.HOMES
