"""GPT-2 small in FP32 with fused attention, trained on synthetic text that has Zipf frequencies and a bigram rule."""

import copy

import torch
import torch.nn.functional as F
from torch import nn

VOCABULARY, WIDTH, HEADS, LAYERS, SEQUENCE, BATCH = 50257, 768, 12, 12, 1024, 8


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_in = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.attention_out = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU("tanh"), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in self.attention_in(x).split(WIDTH, -1)
        )
        x = x + self.attention_out(
            F.scaled_dot_product_attention(query, key, value, is_causal=True).transpose(1, 2).flatten(2)
        )
        return x + self.feed_forward(x)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Parameter(0.02 * torch.randn(VOCABULARY, WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(SEQUENCE, WIDTH))
        self.body = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        hidden = self.body(F.embedding(tokens[:, :-1], self.words) + self.positions)
        return F.cross_entropy(F.linear(hidden, self.words).flatten(0, 1), tokens[:, 1:].flatten())


class Trainer:
    def __init__(self) -> None:
        torch.manual_seed(0)
        with torch.device("cuda"):
            self.model = Model()
            self.frequencies = 1 / torch.arange(1, VOCABULARY + 1)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=3e-4, fused=True)
        self.steps = 0

    def text(self) -> torch.Tensor:
        tokens = torch.multinomial(self.frequencies, BATCH * (SEQUENCE + 1), replacement=True).view(BATCH, -1)
        tokens[:, 1::2] = (7 * tokens[:, :-1:2] + 1) % VOCABULARY
        return tokens

    def step(self) -> torch.Tensor:
        self.optimizer.zero_grad()
        loss = self.model(self.text())
        loss.backward()
        self.optimizer.step()
        self.steps += 1
        return loss

    def gradient_error(self) -> float:
        """Normwise over all parameters, against FP64."""
        tokens = self.text()

        def gradient(model: nn.Module, sequences: torch.Tensor) -> torch.Tensor:
            return torch.cat(
                [part.flatten() for part in torch.autograd.grad(model(sequences), list(model.parameters()))]
            )

        ours, exact_model = gradient(self.model, tokens), copy.deepcopy(self.model).double()
        # One sequence at a time, since attention in FP64 is not fused and takes far more memory.
        truth: torch.Tensor = sum(gradient(exact_model, sequence) for sequence in tokens.split(1)) / BATCH
        return float((ours - truth).norm() / truth.norm())
