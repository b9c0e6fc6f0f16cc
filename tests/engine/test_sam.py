import json
import sys

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import jupyseg
from jupyseg.priors.backbones import Sam

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    """A folder with a very small SAM 2 of random weights, whose masks mean nothing."""
    torch.manual_seed(0)
    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "image_size": [128, 128],
        "blocks_per_stage": [1, 1, 1, 1],
        "embed_dim_per_stage": [8, 16, 32, 64],
        "global_attention_blocks": [],
    }
    config = transformers.Sam2Config(
        vision_config={
            "backbone_config": backbone,
            "backbone_channel_list": [64, 32, 16, 8],
            "backbone_feature_sizes": [[32, 32], [16, 16], [8, 8]],
            "fpn_hidden_size": 32,
        },
        prompt_encoder_config={"hidden_size": 32, "image_size": 128},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 32, "iou_head_hidden_dim": 32},
    )
    folder = tmp_path_factory.mktemp("sam")
    transformers.Sam2Model(config).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("channels", [1, 6])
def test_clicks_and_a_box_are_obeyed_whatever_sam_says(untrained, discs, channels):
    image = np.squeeze(discs((100, 120)).image[..., None] * np.arange(1, channels + 1))
    segmenter = jupyseg.Segmenter(image, backbone=untrained)
    mask = segmenter.select([(20, 20), (60, 61)], [(20, 21), (90, 5)], box=(5, 5, 80, 80))
    assert mask[20, 20] and mask[60, 61] and not mask[20, 21]
    assert mask.sum() == mask[5:80, 5:80].sum()


def test_a_sam_that_draws_something_else_changes_no_label_and_no_model_needs_it(
    untrained, discs, tmp_path, monkeypatch
):
    case = discs((100, 120))
    result, plain = (jupyseg.segment(case.image, case.seeds, reach="near", backbone=own) for own in (untrained, None))
    np.testing.assert_array_equal(result.labels, plain.labels)
    result.model.save(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "transformers", None)
    labels = jupyseg.load_model(tmp_path / "model").predict(case.image).labels
    np.testing.assert_array_equal(labels, plain.model.predict(case.image).labels)


def test_our_run_of_the_decoder_gives_the_masks_of_transformers(untrained, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    rgb, guess = (np.random.default_rng(0).standard_normal(shape, np.float32) for shape in ((3, 128, 128), (32, 32)))
    inside, outside = np.array([[0.25, 0.5]]), np.array([[0.75, 0.125]])
    masks, scores = Sam(str(untrained)).embed(rgb, False).masks(inside, outside, guess=guess, on_gpu=False)
    with torch.no_grad():
        wanted = transformers.Sam2Model.from_pretrained(untrained)(
            torch.from_numpy(rgb[None]),
            input_points=torch.tensor([[[[63.5, 31.5], [15.5, 95.5]]]]),
            input_labels=torch.tensor([[[1, 0]]]),
            input_masks=torch.from_numpy(guess[None, None]),
        )
    np.testing.assert_allclose(masks[1:], wanted.pred_masks[0, 0], atol=1e-4 * abs(masks).max())
    np.testing.assert_allclose(scores[1:], wanted.iou_scores[0, 0], atol=1e-6)


def test_a_folder_without_a_network_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps([]))
    with pytest.raises(ValueError, match=r"no sound config\.json"):
        jupyseg.Segmenter(np.eye(9), backbone=tmp_path)


def test_with_the_real_network_clicks_on_two_coins_take_none_between_them():
    mask = jupyseg.Segmenter(data.coins(), backbone="sam").select([(195, 212), (120, 45)])
    assert ndimage.label(mask)[1] == 2 and 2700 < mask.sum() < 3400


def test_the_real_network_finds_a_whole_person_from_a_box_and_from_strokes():
    image, seeds = data.camera()[::2, ::2], np.zeros((256, 256), np.uint8)
    seeds[60:200, 60:64], seeds[10:14, 10:240], seeds[200:204, 210:250] = 2, 1, 1
    segmenter = jupyseg.Segmenter(image, backbone="sam")
    for mask in segmenter.select(box=(30, 0, 256, 165)), segmenter.segment(seeds).labels == 2:
        assert mask[100, 30] and mask[45, 100] and mask[230, 25] and mask[75, 115]
        assert not (mask[60, 220] or mask[40, 20] or mask[240, 230])
