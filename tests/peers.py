"""What people would write without LeafLens. Run as a program, it is the usual script on a folder of photos."""

import sys
from pathlib import Path

import torch
from PIL import Image
from torchvision import models, transforms
from torchvision.datasets import ImageFolder


def usual_script(folder):
    """Pillow, torchvision's transform and an eager ResNet-50, whose speed does not depend on its weights."""
    network, prepare = models.resnet50().eval(), models.ResNet50_Weights.IMAGENET1K_V1.transforms()
    with torch.inference_mode():
        for file in sorted(Path(folder).iterdir()):
            print(file.name, int(network(prepare(Image.open(file).convert("RGB"))[None]).argmax()))


def plain_loop(network, folder, size, batch, steps):
    augment = transforms.Compose(
        [
            transforms.RandomResizedCrop(size),
            transforms.RandomHorizontalFlip(),
            transforms.ColorJitter(0.3, 0.3, 0.3),
            transforms.ToTensor(),
        ]
    )
    photos = ImageFolder(folder, augment)
    sampler = torch.utils.data.RandomSampler(photos, num_samples=batch * steps)
    optimizer = torch.optim.AdamW(network.train().parameters())
    for images, labels in torch.utils.data.DataLoader(photos, batch, sampler=sampler):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(images).logits, labels).backward()
        optimizer.step()


if __name__ == "__main__":
    usual_script(sys.argv[1])
