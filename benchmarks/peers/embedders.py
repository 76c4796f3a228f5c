"""Ready-made runners merely embedding, on one core. It runs in their own environment: `embedders.py RUNNER JOB.json`.

A job has an encoder, a folder for its exports, and sets of texts, each with a token limit (none is the usual one).
"""

import json
import sys
import time
from pathlib import Path

QUANTIZED = "onnx/model_qint8_avx512_vnni.onnx"


def one_thread():
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def exported(encoder, folder):
    """The encoder in ONNX, as it is and quantized, by sentence-transformers' own functions."""
    from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

    if not (folder / QUANTIZED).exists():
        SentenceTransformer(encoder).save(str(folder))
        model = SentenceTransformer(str(folder), backend="onnx")
        model.save(str(folder))
        export_dynamic_quantized_onnx_model(model, "avx512_vnni", str(folder))
    return str(folder)


def sentence_transformers(name, **options):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device="cpu", **options)
    usual = model.max_seq_length

    def embed(texts, tokens, batch):
        model.max_seq_length = tokens or usual
        model.encode(texts, batch_size=batch)

    return embed


def fastembed(folder):
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model("own", PoolingType.MEAN, True, ModelSource(hf="own"), 768, model_file=QUANTIZED)
    model = TextEmbedding("own", specific_model_path=folder, threads=1)
    tokenizer = model.model.tokenizer
    usual = tokenizer.truncation["max_length"]

    def embed(texts, tokens, batch):
        tokenizer.enable_truncation(tokens or usual)
        # It does not sort by length itself.
        list(model.embed(sorted(texts, key=len), batch_size=batch))

    return embed


def load(runner, encoder, folder):
    if runner == "sentence-transformers":
        return sentence_transformers(encoder)
    folder = exported(encoder, folder)
    if runner == "fastembed int8":
        return fastembed(folder)
    if runner == "sentence-transformers, ONNX int8":
        options = {"file_name": QUANTIZED, "session_options": one_thread()}
        return sentence_transformers(folder, backend="onnx", model_kwargs=options)
    options = {"ov_config": {"INFERENCE_NUM_THREADS": 1}}
    if runner == "sentence-transformers, OpenVINO int8":
        options["load_in_8bit"] = True
    return sentence_transformers(encoder, backend="openvino", model_kwargs=options | {"export": True})


def main(runner, path):
    job = json.loads(Path(path).read_text())
    embed, result = load(runner, job["encoder"], Path(job["exports"])), {}
    for name, (texts, tokens, batch) in job["sets"].items():
        embed(texts[:4], tokens, batch)
        start = time.process_time()
        embed(texts, tokens, batch)
        result[name] = len(texts) / (time.process_time() - start)
    Path(path).with_suffix(".result").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
