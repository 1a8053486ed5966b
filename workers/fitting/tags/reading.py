"""What a fitted form says of a job's rows, word by word."""

import torch

from probeserve.probes.forms.tokens import TokenForm
from probeserve.tags.decoding import WordScores
from workers.fitting.tags.descent import TagProblem
from workers.fitting.tags.tokens import Piece


def word_scores(problem: TagProblem, form: TokenForm, row: int) -> list[WordScores]:
    text, activations, outputs = problem.texts[row], problem.activations, []
    for own in activations.pieces(row):
        problem.check_stop()
        wider = Piece(row, max(own.start - form.reach, 0), own.stop + form.reach)
        strings = wider.of(text.strings).to(activations.device)
        found = form.token_outputs(form.features(activations.read(wider)), strings)
        outputs.append(found[own.start - wider.start :][: own.size])
    by_token = problem.head.link(torch.cat(outputs)).cpu().double().numpy()
    return [WordScores.of(words, by_token) for words in text.words]
