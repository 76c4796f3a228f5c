import collections
import sqlite3

import numpy as np
import onnx
import onnxruntime
import psutil
import pytest
import torch

from tagstream import Question
from tagstream.compute.arrays import unit
from tagstream.compute.runtime import _SLOWER_FUSIONS, Runtime
from tagstream.errors import ModelError
from tagstream.text.cleaning import clean
from tagstream_training.data.vector_cache import VectorCache
from tagstream_training.export.encoder import load_checkpoint
from tagstream_training.export.encoder_cache import open_encoder
from tagstream_training.settings import ENGLISH_ENCODER, PRESETS, Settings, default_cache
from tagstream_training.train import train
from tests.fixtures.pretend_gpu import Fp16OnCpu
from tests.fixtures.sample import HISTORY, QUESTIONS, trained

CLEANED = [clean(question) for question in QUESTIONS]


def opened(source=ENGLISH_ENCODER, preset="default", runtime=None, cache=None):
    return open_encoder(str(source), PRESETS[preset], cache or default_cache(), runtime or Runtime(threads=1))


@pytest.mark.parametrize(
    ("name", "pool"),
    [
        (ENGLISH_ENCODER, lambda states: states[0]),
        pytest.param("FacebookAI/roberta-base", lambda states: states.mean(0), marks=pytest.mark.slow),
    ],
)
def test_both_graphs_give_the_vectors_of_transformers(name, pool):
    model, tokenizer = load_checkpoint(name)
    texts = [f"{question.title} {question.body}".strip() for question in CLEANED[:8]]
    with torch.no_grad():
        expected = [pool(model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0]) for text in texts]
    # roberta-base's vectors all point one way, so only their differences show whether export kept anything.
    centre = unit(np.stack(expected)).mean(0)
    for runtime, least in ((Runtime(threads=1), 0.95), (Fp16OnCpu(threads=1), 0.998)):
        found = opened(name, "paper", runtime).encode(texts)
        assert (unit(found - centre) * unit(unit(np.stack(expected)) - centre)).sum(1).min() > least


@pytest.mark.parametrize("preset", ["default", "fast", "best"])
def test_a_vector_does_not_depend_on_its_batch_mates_or_the_threads(preset):
    encoder = opened(preset=preset)
    passages = [encoder.passage(question) for question in CLEANED]
    alone = np.concatenate([encoder.encode([passage]) for passage in passages])
    np.testing.assert_array_equal(opened(preset=preset, runtime=Runtime(threads=2)).encode(passages), alone)


def test_onnx_runtime_keeps_the_fused_int8_operators(tagger, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "optimized.onnx"), 3
    onnxruntime.InferenceSession(tagger.encoder.folder / "int8.onnx", options, disabled_optimizers=_SLOWER_FUSIONS)
    operators = collections.Counter(node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node)
    assert (operators["MatMulIntegerToFloat"], operators["MultiHeadAttention"], operators["Gelu"]) == (36, 6, 6)
    assert not {"MatMul", "Softmax", "DynamicQuantizeMatMul"} & set(operators)


@pytest.mark.parametrize("preset", ["default", "fast"])
def test_the_end_of_a_long_body_moves_the_vector_towards_its_subject(preset):
    encoder, start = opened(preset=preset), "I have a problem that I cannot solve\n" + "It is so, and I tried. " * 12
    bread, brakes, baking = encoder.encode([f"{start}The dough and yeast", f"{start}The brake rotor", "sourdough"])
    assert bread @ baking > brakes @ baking + 0.02


def test_the_title_is_filled_from_the_body(tagger):
    lead, body = tagger.encoder.lead, "word " * 100
    assert [len(lead(title, body)) for title in ("Help", "", body)] == [28, 28, 28]
    assert len(lead("Help", "")) == 3


def test_the_default_spends_under_300_million_multiply_adds_on_any_question(tagger):
    graph = onnx.load(tagger.encoder.folder / "int8.onnx").graph
    weights = sum(np.prod(w.dims) for w in graph.initializer if w.data_type == onnx.TensorProto.INT8)
    layers = sum(node.op_type == "MultiHeadAttention" for node in graph.node)
    tokens = len(tagger.encoder.lead("word " * 100, "word " * 100))
    # The last layer reads the other tokens for their keys and values alone.
    (_,) = (node for node in graph.node if node.op_type == "Slice")
    spared = (weights / layers - 2 * tagger.encoder.width**2) * (tokens - 1)
    attention = layers * 2 * tokens**2 * tagger.encoder.width
    assert 200e6 < tokens * weights - spared + attention < 300e6


def test_a_vague_title_leaves_the_tokens_to_the_body(tagger):
    asked = [Question(title=title, body="My chain skips under load.") for title in ("", "Quick question!", "Chain")]
    untitled, vague, telling = (found.vector.tolist() for found in tagger.encoder.embed(asked))
    assert untitled == vague != telling


def test_a_sites_boilerplate_is_skipped_and_frozen_with_its_encoder(tmp_path):
    form = "Please describe what you saw and what you expected.\n\n"
    history = [decision.model_copy(update={"body": form + decision.body}) for decision in HISTORY[:25]]
    history = [decision.model_copy(update={"author": None}) for decision in history]
    encoder = trained(tmp_path / "model", history).encoder
    with_form, without = encoder.embed([Question(body=start + "My chain skips under load.") for start in (form, "")])
    np.testing.assert_array_equal(with_form.vector, without.vector)
    assert encoder.fingerprint != opened().fingerprint
    assert "Please describe" not in (tmp_path / "model/manifest.json").read_text()

    retrained = train(HISTORY[:25], [], tmp_path / "next", Settings(epochs=1), previous=tmp_path / "model")
    assert retrained.encoder == encoder.info
    assert opened(tmp_path / "model", "fast").info.boilerplate == encoder.info.boilerplate


def test_a_second_view_is_saved_with_the_model_and_left_behind_by_another_preset(tmp_path):
    tagger = trained(tmp_path / "model", HISTORY[:25], preset="best")
    assert "second_view" in tagger.manifest.evidence
    assert tagger.tag("How do I clean my chain?").tags[0].name == "chain"
    best = tagger.encoder
    passages = [best.passage(question) for question in CLEANED[:3]]
    first, second = np.split(best.encode(passages), [best.info.own_width], axis=1)
    np.testing.assert_allclose(unit(second), best.second_view.encode(passages), atol=0.003)
    np.testing.assert_allclose(np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1), 2, atol=0.02)
    assert opened(tmp_path / "model", "best").info == best.info
    np.testing.assert_array_equal(opened(tmp_path / "model").encode(passages), opened().encode(passages))


def test_special_tokens_in_a_question_are_text(tagger):
    assert not set(tagger.encoder.lead("What do <s>, </s> and <mask> mean?", "")[1:-1]) & {0, 2, 50264}


def test_the_fingerprint_follows_what_is_read_and_not_the_precision():
    assert len({opened(preset=preset).fingerprint for preset in ("default", "fast", "best")}) == 3
    assert opened(runtime=Fp16OnCpu()).fingerprint == opened().fingerprint


@pytest.mark.slow
def test_an_encoder_may_be_a_folder_of_another_family(tmp_path):
    for part in load_checkpoint("sentence-transformers/all-MiniLM-L6-v2"):
        part.save_pretrained(tmp_path / "mini")
    encoder = opened(tmp_path / "mini", "fast", cache=tmp_path)
    asked, near, far = encoder.encode(["What is the best flour for it?", "bread", "What is the best tire for it?"])
    assert (encoder.info.name, encoder.width) == ("mini", 384)
    assert asked @ near > far @ near + 0.1


def test_what_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(ModelError, match="cannot load the encoder"):
        opened(tmp_path, cache=tmp_path / "cache")


def test_the_cache_embeds_only_what_is_new(tagger, tmp_path, caplog):
    caplog.set_level("INFO", "tagstream_training")
    cache, questions = VectorCache(tmp_path), [clean(decision) for decision in HISTORY[:10]]
    cache.embed(tagger.encoder, questions)
    questions[3] = questions[3].model_copy(update={"body": "Edited."})
    vectors = cache.embed(tagger.encoder, questions)
    assert "embedded 1 questions; 9 were in the cache" in caplog.text
    np.testing.assert_array_equal(vectors, [found.vector for found in tagger.encoder.embed_cleaned(questions)])
    cache.embed(opened(preset="fast"), questions)
    assert caplog.text.count("embedded 10 questions") == 2
    cache.forget([questions[3].id])
    assert sqlite3.connect(cache.path).execute("SELECT count(*) FROM vectors").fetchone() == (18,)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p>Use <b>c++</b> &amp; c#</p><p>or .net</p>", "Use c++ & c# or .net"),
        ("Use **c++** and [c#](https://example.org)\n\n- or .net", "Use c++ and c# or .net"),
        ("<pre><code>#include &lt;vector&gt;</code></pre>", "#include <vector>"),
        ("```\nif (a < b) x = *p * *q;\n```", "if (a < b) x = *p * *q;"),
        ("Why is List<String> not <iostream>?", "Why is List<String> not <iostream>?"),
        ("`<div>` or <!-- hidden --> span", "<div> or span"),
        ("What does <!-- start?", "What does <!-- start?"),
        ("cafe\u0301\r\n\tau\u00a0lait", "caf\u00e9 au lait"),
    ],
)
def test_markup_goes_and_code_stays(body, text):
    cleaned = clean(Question(title="<div> in c++", body=body))
    assert (cleaned.title, cleaned.body.split()) == ("<div> in c++", text.split())


def test_cleaning_leaks_no_memory():
    question, process = Question(body="word " * 5000), psutil.Process()
    clean(question)
    before = process.memory_info().rss
    for _ in range(1500):
        clean(question)
    assert process.memory_info().rss - before < 20e6
