"""Times a forward pass of the installed BERT against only its int8 products in ONNX Runtime.

It needs `pip install onnx onnxruntime`.
"""

import statistics
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from ime.files.bert import get_installed_bert_path, open_bert
from ime_ext.nn.transformer import BertRunner

DIMENSION, LAYER_COUNT = 768, 12
# These have as many weights as the four matrices of a BERT layer, and their shapes can be chained.
MATRIX_SHAPES = LAYER_COUNT * [
    (DIMENSION, 2 * DIMENSION),
    (2 * DIMENSION, DIMENSION),
    (DIMENSION, 4 * DIMENSION),
    (4 * DIMENSION, DIMENSION),
]


def create_matmul_session(thread_count: int) -> onnxruntime.InferenceSession:
    """Return a session that multiplies its input `x0` by a chain of random int8 matrices."""
    rng, nodes = np.random.default_rng(0), []
    weights = [numpy_helper.from_array(np.array([7e-4], np.float32), "scale")]
    for i, shape in enumerate(MATRIX_SHAPES):
        weights.append(numpy_helper.from_array(rng.integers(-63, 64, shape, np.int8), f"w{i}"))
        inputs, outputs = [f"x{i}", f"w{i}", "scale"], [f"x{i + 1}"]
        nodes.append(
            helper.make_node("DynamicQuantizeMatMul", inputs, outputs, domain="com.microsoft")
        )
    graph_input, graph_output = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [None, DIMENSION])
        for i in (0, len(MATRIX_SHAPES))
    )
    graph = helper.make_graph(nodes, "products", [graph_input], [graph_output], weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def measure_median_ms(function: Callable[[], object]) -> float:
    return 1e3 * statistics.median(timeit.repeat(function, number=1, repeat=40))


def main() -> None:
    runner = BertRunner(open_bert(get_installed_bert_path()))
    sessions = [create_matmul_session(thread_count) for thread_count in (1, 2)]
    print("tokens", "ime, ms", "ONNX Runtime, 1 thread", "ONNX Runtime, 2 threads", sep="\t")
    for token_count in (8, 16, 32):
        activations = np.random.default_rng(0).normal(size=(token_count, DIMENSION))
        inputs = {"x0": activations.astype(np.float32)}
        functions = [partial(runner.encode, [{"好": 1}] * token_count, 0, token_count)]
        functions += [partial(session.run, None, inputs) for session in sessions]
        print(token_count, *(f"{measure_median_ms(each):.1f}" for each in functions), sep="\t")


if __name__ == "__main__":
    main()
