"""Each form that explains, as the docs state it: slow, in fp64, and sharing no code with it."""

import math
from itertools import combinations

import torch
from torch.testing import assert_close


def plain_shares(name, tensors, tokens):
    """[T]: what each token adds to the first output."""
    p = {field: tensor.double() for field, tensor in tensors.items()}
    x, count = tokens.double() - p["center"], len(tokens)
    if name in ("mean", "last"):
        weights = [1 / count] * count if name == "mean" else [0] * (count - 1) + [1]
        return torch.stack(
            [w * p["weight"][0] @ token for w, token in zip(weights, x, strict=True)]
        )
    if name == "network":
        z = x * p["gain"]
        x = (z / z.square().mean(1, keepdim=True).sqrt() @ p["units"].T + p["offsets"]).clamp(min=0)
    if name in ("attention", "bounded_attention", "network"):
        reach = min(int(p.get("trained_length", count)), count)
        shares = 0
        for q, slope, v in zip(p["query"], p["position"], p["value"], strict=True):
            within = (torch.arange(reach) * slope).exp()
            weights = (x @ q).softmax(0) * torch.cat([within, within.mean().repeat(count - reach)])
            shares += weights / weights.sum() * (x @ v[0])
        return shares
    if name == "padded_rolling":
        padding = p["center"].repeat(int(p["window"]) - 1, 1)
        return plain_shares("rolling", tensors, torch.cat([padding, tokens]))[len(padding) :]
    if name == "rolling":
        size, candidates = min(int(p["window"]), count), []
        for start in range(count - size + 1):
            run, shares = x[start : start + size], torch.zeros(count, dtype=torch.double)
            for q, v in zip(p["query"], p["value"], strict=True):
                shares[start : start + size] += (run @ q).softmax(0) * (run @ v[0])
            candidates.append(shares)
        return (max if p["sign"][0] > 0 else min)(candidates, key=sum)

    shares = x @ p["linear"][0] / count
    if name == "signature":
        for m in range(1, len(p["offsets"]) + 1):
            for at in combinations(range(count), m):
                z = math.prod(
                    p["functionals"][k] @ x[t] + p["offsets"][k] for k, t in enumerate(at)
                )
                shares[list(at)] += p["weight"][0, m - 1] @ z / math.comb(count, m) / m
        return shares
    left, right = (p["basis"].T,) * 2 if name == "moment" else (p["left"], p["right"])
    matrix = left.T @ p["weight"][0] @ right
    partners = x.mean(0).expand_as(x) if name == "quadratic" else x
    return shares + ((x @ (matrix + matrix.T) / 2) * partners).sum(1) / count


def assert_explains(name, tensors, tokens, contributions, output):
    expected = plain_shares(name, tensors, tokens)
    close = {"atol": 1e-3, "rtol": 1e-3, "check_dtype": False}
    assert_close(torch.as_tensor(contributions), expected, **close)
    assert_close(torch.as_tensor(output), expected.sum() + tensors["bias"][0], **close)
