"""Write classifier.onnx: from the bytes of a 224 x 224 RGB picture to its ImageNet class. It needs timm."""

from pathlib import Path

import timm
import torch


class Classifier(torch.nn.Module):
    """Scaling and the choice of the class are inside, so a device sends bytes and gets two numbers."""

    def __init__(self):
        super().__init__()
        self.network = timm.create_model("resnet18.a1_in1k", pretrained=True)
        self.mean, self.std = (torch.tensor(self.network.pretrained_cfg[key]) for key in ("mean", "std"))

    def forward(self, pixels):
        scaled = (pixels.float() / 255 - self.mean) / self.std
        return tuple(self.network(scaled.permute(0, 3, 1, 2)).softmax(1).max(1))


torch.onnx.export(
    Classifier().eval(),
    (torch.zeros(1, 224, 224, 3, dtype=torch.uint8),),
    Path(__file__).with_name("classifier.onnx"),
    output_names=["probability", "label"],
    external_data=False,
)
