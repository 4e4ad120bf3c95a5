// Runs the int8 and float kernels that this CPU supports, and prints a JSON report for
// test_instruction_sets.py. It needs no Python, so it can be cross-compiled and emulated.
#include <stdio.h>

#include <algorithm>
#include <vector>

#include "ime_ext/nn/gemm_worker.h"
#include "ime_ext/training/simd.h"

typedef std::vector<float> Floats;

// The distributions of <random> differ between standard libraries.
struct RandomGenerator {
    uint64_t state = 1;
    int draw_integer(int minimum, int maximum) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        return minimum + (int)((state >> 33) % (maximum - minimum + 1));
    }
    Floats draw_floats(size_t count, float minimum, float maximum) {
        Floats values(count);
        for (float &value : values)
            value = minimum + (maximum - minimum) * draw_integer(0, 9999) / 9999;
        return values;
    }
};

// Returns the range of the elements of vector `index`. With weights of 63, the sum of 8 elements
// of 65 is the largest that fits in an int16 accumulator, and one 66 among them overflows it.
static std::pair<int, int> get_element_range(size_t index) {
    static const std::pair<int, int> RANGES[] = {
        {-128, 127}, {-128, -128}, {127, 127}, {65, 65}, {65, 66}, {-66, -65}, {-40, 40},
        {0, 0},      {-3, 3},      {0, 30},    {1, 1},
    };
    return RANGES[index % std::size(RANGES)];
}

// A random product, and its result from the definition.
struct Product {
    std::vector<int8_t> tiles;
    std::vector<int32_t> row_sums;
    std::vector<std::vector<uint8_t>> bytes;
    std::vector<QuantizedVector> vectors;
    Floats scales, expected;
    QuantizedMatrix matrix;

    Product(RandomGenerator &random, size_t rows, size_t columns, size_t count)
        : tiles(rows * columns), row_sums(rows), bytes(count),
          scales(random.draw_floats(rows, 0.001f, 0.1f)), expected(count * rows) {
        const size_t first_range = random.draw_integer(0, 99);
        for (size_t v = 0; v < count; v++) {
            const auto [minimum, maximum] = get_element_range(first_range + v);
            bytes[v].resize(columns);
            for (uint8_t &byte : bytes[v]) byte = 128 + random.draw_integer(minimum, maximum);
            vectors.push_back({bytes[v].data(), 0.01f * (v + 1)});
        }
        std::vector<int> weights(columns);
        for (size_t row = 0; row < rows; row++) {
            for (size_t i = 0; i < columns; i++) {
                weights[i] = row % 7 == 0 ? 63 : row % 7 == 1 ? -63 : random.draw_integer(-63, 63);
                tiles[row / 64 * 64 * columns + i / 4 * 256 + row % 64 * 4 + i % 4] = weights[i];
                row_sums[row] += weights[i];
            }
            for (size_t v = 0; v < count; v++) {
                int32_t total = 0;
                for (size_t i = 0; i < columns; i++) total += weights[i] * (bytes[v][i] - 128);
                expected[v * rows + row] = total * scales[row] * vectors[v].scale;
            }
        }
        matrix = {tiles.data(), scales.data(), row_sums.data(), rows, columns};
    }
};

static std::vector<Product> make_products() {
    RandomGenerator random;
    std::vector<Product> products;
    for (size_t columns : {4, 12, 100, 448})
        for (size_t count = 0; count <= 14; count++)
            products.emplace_back(random, 128, columns, count);
    for (int i = 0; i < 40; i++) products.emplace_back(random, 64, 68, 1 + i % 2);
    products.emplace_back(random, 320, 768, 25);
    products.emplace_back(random, 64, 65532, 2);  // the most columns that a model may have
    return products;
}

// Counts the products that `multiply_batch` or `GemmWorker` gets wrong in any bit.
static int count_wrong_products(int instruction_set, const std::vector<Product> &products) {
    int wrong_count = 0;
    GemmWorker worker;
    worker.start();
    for (const Product &product : products) {
        const size_t count = product.vectors.size();
        Floats direct(product.expected.size(), NAN), shared = direct;
        const QuantizedVector *vectors = product.vectors.data();
        multiply_batch(instruction_set, &product.matrix, vectors, count, direct.data());
        worker.multiply_batch(instruction_set, &product.matrix, vectors, count, shared.data());
        wrong_count += direct != product.expected || shared != product.expected;
    }
    worker.stop();
    return wrong_count;
}

// Returns the outputs of the kernels that may round differently on each instruction set.
static Floats run_row_kernels(const SimdKernels *kernels) {
    const size_t dimension = 48, hidden_count = 14, max_target_count = 8;
    RandomGenerator random;
    Floats results;
    for (size_t target_count = 1; target_count <= max_target_count; target_count++) {
        Floats table = random.draw_floats((hidden_count + target_count) * dimension, -0.5f, 0.5f);
        Floats biases = random.draw_floats(target_count, -1, 1), labels(target_count);
        Floats mean(dimension);
        std::vector<float *> rows;
        for (size_t i = 0; i < table.size(); i += dimension) rows.push_back(&table[i]);
        labels[0] = 1;
        const LogisticBatch batch = {
            rows.data(),   rows.data(),  hidden_count, &rows[hidden_count], labels.data(),
            biases.data(), target_count, dimension,    0.05f,
        };
        kernels->train_logistic(&batch);
        kernels->average_rows(rows.data(), target_count, dimension, mean.data());
        kernels->add_to_rows(&rows[1], target_count, dimension, mean.data());
        results.push_back(kernels->compute_dot(rows[0], rows[1], dimension));
        Floats a = random.draw_floats(2 * dimension, 1, 2);
        Floats b = random.draw_floats(2 * dimension, 1, 2);
        kernels->update_row_pair(a.data(), b.data(), dimension, 0.1f);
        for (const Floats *values : {&table, &biases, &mean, &a, &b})
            results.insert(results.end(), values->begin(), values->end());
    }
    return results;
}

// Returns a hash of the outputs of softmax.h, which must be bit-identical on every CPU.
static uint32_t hash_log_linear_outputs(const SimdKernels *kernels) {
    RandomGenerator random;
    uint32_t hash = 0;
    for (size_t count : {1, 7, 16, 37, 1000}) {
        Floats scores = random.draw_floats(count, -70, 70);
        Floats weights = random.draw_floats(count, -1, 1);
        Floats squared_sums = random.draw_floats(count, 0.1f, 2);
        kernels->apply_softmax(scores.data(), count);
        kernels->apply_adagrad(weights.data(), squared_sums.data(), scores.data(), count, 0.1f);
        for (const Floats *values : {&scores, &weights, &squared_sums})
            for (const float &value : *values)
                hash = hash * 16777619 + load_block((const uint8_t *)&value);
    }
    return hash;
}

// A NaN counts as an infinite difference.
static float find_max_difference(const Floats &actual, const Floats &expected) {
    float max_difference = 0;
    for (size_t i = 0; i < expected.size(); i++) {
        const float difference = fabsf(actual[i] - expected[i]);
        max_difference = std::max(max_difference, difference == difference ? difference : 1e30f);
    }
    return max_difference;
}

int main() {
    const std::vector<Product> products = make_products();
    printf("{\"wrong_products\": {");
    for (size_t i = 0; const char *name = get_supported_instruction_set(i); i++)
        printf("%s\"%s\": %d", i ? ", " : "", name,
               count_wrong_products(find_instruction_set(name), products));
    const SimdKernels *fastest = select_simd_kernels(""), *plain = select_simd_kernels("plain");
    printf("}, \"float_kernels\": [\"%s\", \"%s\"], ", fastest->name, plain->name);
    printf("\"max_float_difference\": %g, ",
           find_max_difference(run_row_kernels(fastest), run_row_kernels(plain)));
    printf("\"log_linear_hashes\": [%u, %u]}\n", hash_log_linear_outputs(fastest),
           hash_log_linear_outputs(plain));
}
