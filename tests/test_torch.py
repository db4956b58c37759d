import copy
import io
import pickle

import numpy as np
import pytest
from scipy.special import logsumexp

import crfc
from support import all_paths

torch = pytest.importorskip("torch")
from torch.testing import assert_close  # noqa: E402

from crfc.torch import CRF  # noqa: E402

torch.set_num_threads(1)
LABELS = ["O", "B-A", "I-A", "B-C", "I-C"]


@pytest.fixture
def peer():
    return pytest.importorskip("torchcrf").CRF


def batch(labels=5, lengths=(7, 1, 4, 7), scale=2, seed=0):
    """Batch first, and ragged."""
    torch.manual_seed(seed)
    shape = (len(lengths), max(lengths))
    mask = torch.arange(shape[1]) < torch.tensor(lengths)[:, None]
    return scale * torch.randn(*shape, labels), torch.randint(labels, shape), mask


def layer(labels=5, batch_first=True, /, **options):
    torch.manual_seed(1)
    crf = CRF(labels, batch_first, **options)
    for weights in crf.parameters():
        torch.nn.init.normal_(weights)
    return crf


def outcome(crf, emissions, *arguments):
    """The result and every gradient, with an unequal weight for each sequence."""
    emissions = emissions.detach().requires_grad_()
    result = crf(emissions, *arguments)
    weights = torch.linspace(-1, 2, result.numel()).view(result.shape).to(result)
    inputs = [emissions, *crf.parameters()]
    return result, *torch.autograd.grad(result, inputs, weights, materialize_grads=True)


def assert_alike(found, expected, tolerance=1e-4):
    """Relative to the largest number of each tensor."""
    for ours, theirs in zip(found, expected, strict=True):
        slack = tolerance * max(theirs.detach().abs().max().item(), 0.1)
        assert_close(ours.cpu().double(), theirs.double(), rtol=0, atol=slack)


def enumerated(crf, emissions):
    """Every path of one sequence, and its score."""
    scores = emissions.double().numpy().copy()
    scores[0] += crf.start_transitions.detach().numpy()
    scores[-1] += crf.end_transitions.detach().numpy()
    return all_paths(scores, crf.transitions.detach().numpy())


def is_bio(path):
    pairs = zip([0, *path], path, strict=False)
    return all(tag not in (2, 4) or before in (tag - 1, tag) for before, tag in pairs)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
@pytest.mark.parametrize(
    ("labels", "lengths", "scale"),
    [
        (1, (3, 1), 1),
        (2, (1,), 1),
        (9, (128, 1, 77, 2), 2),
        (23, (40, 39, 5), 10),
        (5, (30, 9), 300),
        (70, (3, 9), 1),
    ],
)
def test_equals_pytorch_crf(peer, labels, lengths, scale, reduction, batch_first):
    ours, theirs = layer(labels, batch_first), peer(labels, batch_first).double()
    theirs.load_state_dict(ours.state_dict())
    emissions, tags, mask = (
        part if batch_first else part.transpose(0, 1).contiguous()
        for part in batch(labels, lengths, scale)
    )
    assert_alike(
        outcome(ours, emissions, tags, mask, reduction),
        outcome(theirs, emissions.double(), tags, mask, reduction),
    )
    assert ours.decode(emissions, mask) == theirs.decode(emissions.double(), mask)


def test_constraints_set_by_hand_equal_pytorch_crf(peer):
    ours, theirs, (emissions, tags, mask) = layer(), peer(5, True).double(), batch()
    with torch.no_grad():
        ours.transitions[0, 2] = ours.transitions[:, 4] = ours.start_transitions[2] = -10_000
    theirs.load_state_dict(ours.state_dict())
    for given in (tags % 2, tags):  # only the first obey them
        expected = outcome(theirs, emissions.double(), given, mask, "none")
        assert_alike(outcome(ours, emissions, given, mask, "none"), expected)
    assert ours.decode(emissions, mask) == theirs.decode(emissions.double(), mask)


@pytest.mark.filterwarnings("ignore:where received a uint8")
def test_without_a_mask_it_equals_pytorch_crf(peer):
    torch.manual_seed(3)
    ours = CRF(5)
    torch.manual_seed(3)
    theirs = peer(5)
    emissions, tags, _ = batch()
    assert repr(ours) == repr(theirs)
    assert_alike(*(outcome(crf, emissions, tags, None, "token_mean") for crf in (ours, theirs)))
    assert ours.decode(emissions) == theirs.decode(emissions)


def test_checkpoints_load_strictly_both_ways_under_constraints(peer):
    ours, theirs = layer(labels=LABELS, scheme="BIO", constrain=True), peer(5)
    assert list(ours.state_dict()) == list(
        theirs.state_dict()
    )  # an optimiser's state goes by order
    theirs.load_state_dict(ours.state_dict())
    with torch.device("meta"):
        again = CRF(5, True, labels=LABELS, scheme="bio")
    again.to_empty(device="cpu").load_state_dict(theirs.state_dict())
    emissions, _, mask = batch()
    assert again.decode(emissions, mask) == ours.decode(emissions, mask)
    assert again.decode(emissions, mask) != layer().decode(emissions, mask)


def test_copies_behave_alike():
    crf, (emissions, _, mask), file = layer(labels=LABELS, scheme="BIO"), batch(), io.BytesIO()
    torch.save(crf, file)
    file.seek(0)
    loaded = torch.load(file, weights_only=False)
    for other in (copy.deepcopy(crf), pickle.loads(pickle.dumps(crf)), loaded):
        assert other.entities(emissions, mask) == crf.entities(emissions, mask)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.long, torch.float])
def test_any_mask_type_any_strides_and_anything_under_the_mask(dtype):
    crf, (emissions, tags, mask) = layer(), batch()
    expected = outcome(crf, emissions, tags, mask, "token_mean")
    emissions[~mask], tags[~mask] = torch.nan, -100
    strided = [
        torch.stack([part] * 2, -1)[..., 0] for part in (emissions, tags.int(), mask.to(dtype))
    ]
    assert not strided[0].is_contiguous()
    assert_close(outcome(crf, *strided, "token_mean"), expected, rtol=0, atol=0)


def test_holes_equal_the_sequence_without_them():
    crf, (emissions, tags, _) = layer(labels=LABELS, scheme="BIO"), batch(lengths=(7, 7))
    mask = torch.tensor([[0, 1, 0, 0, 1, 1, 0], [0] * 7]).bool()
    kept = emissions[:1, mask[0]]
    log_p, scores, *weights = outcome(crf, emissions, tags, mask, "none")
    assert log_p[1] == 0
    assert not scores[~mask].any()
    expected = outcome(crf, kept, tags[:1, mask[0]], None, "none")
    assert_close((log_p[:1], scores[:1, mask[0]], *weights), expected)
    assert crf.decode(emissions, mask) == [*crf.decode(kept), []]
    assert crf.entities(emissions, mask) == [*crf.entities(kept), []]
    assert crf.nbest(emissions, 3, mask) == [*crf.nbest(kept, 3), [([], 0)]]
    assert_close(crf.marginals(emissions, mask)[mask], crf.marginals(kept)[0])


def test_a_forgotten_batch_first_is_noticed():
    emissions, tags, mask = batch(lengths=(3, 7, 5))
    with pytest.warns(UserWarning, match="check batch_first"):
        CRF(5)(emissions, tags, mask)
    mask[0], mask[1:] = True, False  # empty sequences are no sign of it
    assert layer().decode(emissions, mask)[1:] == [[], []]


@pytest.mark.parametrize("shape", [(0, 4), (3, 0)])
def test_nothing_to_tag(shape):
    emissions, tags = torch.zeros(*shape, 5), torch.zeros(shape, dtype=torch.long)
    assert not any(part.any() for part in outcome(layer(), emissions, tags, None, "token_mean"))
    assert layer().decode(emissions) == [[]] * shape[0]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_precisions(dtype):
    crf, (emissions, tags, mask) = layer().to(dtype), batch()
    emissions, plain = emissions.to(dtype), copy.deepcopy(crf).float()
    log_p, *gradients = outcome(crf, emissions, tags, mask)
    expected = outcome(plain, emissions.float(), tags, mask)
    assert log_p.dtype == torch.promote_types(dtype, torch.float32)
    assert_alike([log_p], expected[:1], 1e-6)
    assert_close(gradients, [part.to(dtype) for part in expected[1:]], rtol=1e-2, atol=1e-6)
    assert crf.decode(emissions, mask) == plain.decode(emissions.float(), mask)


def test_autocast_rounds_nothing_in_the_layer():
    crf, (emissions, tags, mask) = layer(), batch()
    expected = outcome(crf, emissions.bfloat16(), tags, mask, "none")
    with torch.autocast("cpu"):
        assert_close(
            outcome(crf, emissions.bfloat16(), tags, mask, "none"), expected, rtol=0, atol=0
        )


@pytest.mark.parametrize("overflow", [torch.nan, torch.inf, -torch.inf])
def test_a_grad_scaler_skips_the_step_that_overflows(overflow):
    crf, (emissions, tags, mask) = layer(), batch()
    optimiser, scaler = torch.optim.SGD(crf.parameters(), 0.1), torch.amp.GradScaler("cpu", 8)
    broken, before = emissions.half(), crf.transitions.clone()
    broken[2, 1] = overflow
    assert crf(broken, tags, mask, "none").isnan().tolist() == [False, False, True, False]
    for scores, moves in ((broken, False), (emissions.half(), True)):
        optimiser.zero_grad()
        scaler.scale(-crf(scores, tags, mask)).backward()
        scaler.step(optimiser)
        scaler.update()
        assert (scaler.get_scale(), not crf.transitions.equal(before)) == (4, moves)


def test_decoding_nan_warns_in_training_and_is_an_error_otherwise():
    crf, (emissions, _, mask) = layer(), batch()
    expected = crf.decode(emissions, mask)
    emissions[2, 1, 0] = torch.nan
    with pytest.warns(RuntimeWarning, match="sequence 2"):
        paths = crf.decode(emissions, mask)
    assert (paths[:2], len(paths[2])) == (expected[:2], 4)
    with pytest.raises(crfc.DataError, match="sequence 2: emissions has NaN"):
        crf.eval().decode(emissions, mask)


def test_gradients_accumulate_and_can_be_switched_off():
    crf, (emissions, tags, mask) = layer(), batch()
    whole = crf(emissions, tags, mask)
    (expected,) = torch.autograd.grad(whole, crf.transitions, retain_graph=True)
    for half in (slice(2), slice(2, 4)):
        crf(emissions[half], tags[half], mask[half]).backward()
    whole.backward()
    assert_close(crf.transitions.grad, 2 * expected)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            quiet = crf(emissions.clone(), tags, mask)
        assert (quiet, quiet.requires_grad) == (whole, False)
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.grad(crf(emissions, tags, mask), crf.transitions, create_graph=True)


def test_it_compiles_without_a_graph_break():
    crf = layer(labels=LABELS, scheme="BIO", constrain=True)
    compiled = torch.compile(crf, backend="aot_eager", fullgraph=True, dynamic=True)
    decode = torch.compile(lambda x, mask: crf.decode(x + 1, mask), backend="aot_eager")
    for lengths in ((7, 1, 4, 7), (3, 9)):
        emissions, tags, mask = batch(lengths=lengths)
        arguments = (emissions, tags % 2, mask, "token_mean")
        assert_close(outcome(compiled, *arguments), outcome(crf, *arguments))
    assert decode(emissions, mask) == crf.decode(emissions, mask)
    arguments = (emissions, tags, mask, *(w.detach() for w in crf._weights()), [], None)
    for summed in (False, True):
        checks = "test_schema", "test_faketensor"
        torch.library.opcheck(
            torch.ops.crfc.log_likelihood, (*arguments, summed), test_utils=checks
        )


@pytest.mark.parametrize("seed", range(3))
def test_constrained_results_equal_enumeration(seed):
    crf = layer(5, False, labels=LABELS, scheme="BIO", constrain=True)
    emissions = batch(lengths=(5,), scale=1, seed=seed)[0].transpose(0, 1)
    emissions[..., 0] -= 2  # so that the best path has entities
    paths, totals = enumerated(crf, emissions[:, 0])
    legal = np.array([is_bio(path) for path in paths.tolist()])
    paths, log_p = paths[legal], totals[legal] - logsumexp(totals[legal])
    order, p = np.argsort(-log_p)[:6], np.exp(log_p)
    assert crf.decode(emissions) == [paths[order[0]].tolist()]
    expected = [(paths[k].tolist(), pytest.approx(log_p[k], abs=1e-5)) for k in order]
    assert crf.nbest(emissions, 6) == [expected]
    assert crf(emissions, torch.tensor(paths[7])[:, None]).item() == pytest.approx(log_p[7])
    marginals = np.tensordot(p, np.eye(5)[paths], 1)
    assert_close(crf.marginals(emissions)[:, 0], torch.tensor(marginals).float())
    for threshold in (0, 0.05):
        (entities,) = crf.entities(emissions, threshold=threshold)
        assert entities
        for start, end, name, _, probability in entities:
            first = LABELS.index(f"B-{name}")
            inside = np.pad(paths == first + 1, ((0, 0), (0, 1)))
            fits = (paths[:, start] == first) & inside[:, start + 1 : end].all(1) & ~inside[:, end]
            assert probability == pytest.approx(p[fits].sum(), abs=1e-5)


def test_a_scheme_leaves_the_likelihood_alone_unless_asked():
    emissions, tags, mask = batch()
    tags[:] = 0
    tags[2, 3] = 2
    assert layer(labels=LABELS, scheme="BIO")(emissions, tags, mask) == layer()(
        emissions, tags, mask
    )
    strict = layer(labels=LABELS, scheme="BIO", constrain=True)
    for given in (tags, torch.nn.functional.one_hot(tags, 5).bool()):
        with pytest.raises(crfc.DataError, match="sequence 2, token 3: the constraints forbid"):
            strict(emissions, given, mask)


def test_partial_labels_equal_a_difference_of_normalisers(peer):
    crf, theirs, (emissions, tags, mask) = layer(5, False), peer(5), batch()
    possible = torch.nn.functional.one_hot(tags, 5).bool() | (torch.rand(4, 7, 5) < 0.3)
    possible[3] = True
    possible[~mask] = False
    emissions, possible, mask = (part.transpose(0, 1) for part in (emissions, possible, mask))
    theirs.load_state_dict(crf.state_dict())
    normaliser = theirs._compute_normalizer
    theirs.forward = lambda x: normaliser(x - 1e4 * ~possible, mask) - normaliser(x, mask)
    assert_alike(outcome(crf, emissions, possible, mask, "none"), outcome(theirs, emissions))


E, Y, M = torch.zeros(2, 3, 5), torch.zeros(2, 3, dtype=torch.long), torch.ones(2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CRF(0), "num_tags must be from 1"),
        (lambda: CRF(4, labels=LABELS), "name all 4 tags"),
        (lambda: CRF(2, labels={"B": 1, "O": 0}), "in the order"),
        (lambda: CRF(5, scheme="BIO"), "name the tags"),
        (lambda: CRF(5, labels=LABELS, scheme="OIB"), "scheme must be one of"),
        (lambda: CRF(5, labels=LABELS, scheme="BILOU"), "'B-A' no place"),
        (lambda: CRF(3, labels=["O", "B-A", "I-C"], scheme="BIO"), "'I-C' no place"),
        (lambda: CRF(2, labels=["NN", "VB"], scheme="BIO"), "mark no entities"),
        (lambda: CRF(5, constrain=True), "without a scheme"),
        (lambda: layer()(E[0], Y), r"\(batch, length, 5\), not \(3, 5\)"),
        (lambda: CRF(4).decode(E), r"\(length, batch, 4\), not \(2, 3, 5\)"),
        (lambda: layer()(E, Y.T), r"tags must .* \(2, 3\) to match emissions, not \(3, 2\)"),
        (lambda: layer()(E, Y.tolist()), "not a list"),
        (lambda: layer()(E, Y.float()), "tags must be integers"),
        (lambda: layer()(E, Y, M.T), "mask must be a tensor of shape"),
        (lambda: layer()(E, Y, M - 1e4), "mask must hold booleans"),
        (lambda: layer()(E, Y, reduction="max"), "reduction must be"),
        (lambda: layer()(E, Y + 5), "sequence 0, token 0: expected labels from 0 to 4, found 5"),
        (lambda: layer()(E, Y - 100, M.triu(2)), "sequence 0, token 2: .* found -100"),
        (lambda: layer()(E, E.bool()), "token 0: no label is marked"),
        (lambda: layer().entities(E), "name the tags"),
        (lambda: layer(labels=LABELS).entities(E, threshold=1), "threshold must"),
    ],
)
def test_mistakes_are_value_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


class Remote(torch.Tensor):
    """Claims to be on another device. With `Device`, it stands in for a GPU's tensor."""

    @staticmethod
    def __new__(cls, held):
        remote = cls._make_wrapper_subclass(
            cls, held.shape, held.stride(), dtype=held.dtype, device="meta"
        )
        remote.held = held
        return remote

    @classmethod
    def __torch_dispatch__(cls, function, *_):
        raise AssertionError(f"{function} outside Device")


class Device(torch.utils._python_dispatch.TorchDispatchMode):
    """Records the copies to and from the host, and refuses to mix devices as CUDA does."""

    def __init__(self):
        super().__init__()
        self.copies = []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        if function is torch.ops.crfc.log_likelihood.default:
            with self:
                return crfc.torch.host.log_likelihood(*arguments)
        tree, options = torch.utils._pytree, dict(options or {})
        tensors = [x for x in tree.tree_leaves(arguments) if isinstance(x, torch.Tensor)]
        places = {x.device.type for x in tensors if x.dim() or isinstance(x, Remote)}
        assert len(places) <= 1, f"{function} mixes devices"
        source = target = places.pop() if places else "cpu"
        if options.get("device"):
            target, options["device"] = options["device"].type, "cpu"
        if function is torch.ops.aten._local_scalar_dense.default:
            target = "cpu"
        if tensors and source != target:
            self.copies.append(target)
        result = function(*tree.tree_map_only(Remote, lambda x: x.held, arguments), **options)
        return result if target == "cpu" else tree.tree_map_only(torch.Tensor, Remote, result)


def test_a_simulated_device_makes_one_copy_each_way():
    crf, (emissions, tags, mask) = layer(5, False), batch(lengths=(7, 7, 7))
    emissions, mask[1, 2:4] = emissions.half(), False
    expected = outcome(crf, emissions, tags, mask, "token_mean")
    with Device() as device:
        remote = copy.copy(crf)
        remote._parameters = {
            name: Remote(weights.detach()).requires_grad_()
            for name, weights in crf.named_parameters()
        }
        scores, present = Remote(emissions).requires_grad_(), Remote(mask)
        log_p = remote(scores, Remote(tags), present, "token_mean")
        gradients = torch.autograd.grad(-log_p, [scores, *remote.parameters()])
        assert device.copies == ["cpu", "meta"]
        paths, marginals = remote.decode(scores, present), remote.marginals(scores, mask)
        assert device.copies[2:] == ["cpu", "cpu", "meta"]
    assert_close([part.held for part in (log_p, *gradients)], expected)
    assert paths == crf.decode(emissions, mask)
    assert_close(marginals.held, crf.marginals(emissions, mask))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("mode", [None, "default", "reduce-overhead"])
def test_cuda_equals_the_cpu(mode):
    crf, inputs = layer(), batch()
    moved, on_device = copy.deepcopy(crf).cuda(), [part.cuda() for part in inputs]
    for _ in range(3):  # CUDA graphs warm up, record, then replay
        found = outcome(torch.compile(moved, mode=mode) if mode else moved, *on_device, "none")
        assert all(part.is_cuda for part in found)
        assert_alike(found, outcome(crf, *inputs, "none"))
    assert moved.decode(*on_device[::2]) == crf.decode(*inputs[::2])
