# The vision-language classifier. Its features must start with the same checkpoint's image embedding.
_target_: zsl.VisionLanguageClassifier
model: google/siglip-base-patch16-224  # an 813 MB download, or a folder
prompt: null  # what the images are, such as "a satellite photo of {}"; under few-shot protocols, data.prompt
subject: auto  # without a prompt, what the classes are a type of; null names none
device: ${device}
random_state: ${seed}
