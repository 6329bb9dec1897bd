"""A change of variables that makes Eq. 4 nearly isotropic."""

import torch
from torch import Tensor

from zsl.classification.methods.transfer.problem import TransferProblem
from zsl.distributed import from_first_rank

RANK = 200
ACTIVE_SHARE = 0.6  # of the hinges, which are all that curve the loss


class Preconditioner:
    """T = U_G [s ∘ W + ((S − s) ∘ (W U_K)) U_Kᵀ], where L-BFGS moves W.

    With g and U_G the eigenpairs of G, and k and U_K the leading singular values and left vectors of K, the
    loss curves by about 1 + 2λ₂gᵢ² + 2λ₁w̄·ACTIVE_SHARE·gᵢ²kⱼ² along each pair of them. S is that to the
    power −½, and its last column s stands for all the directions of K that are left out.
    """

    def __init__(self, problem: TransferProblem) -> None:
        g, text_basis = torch.linalg.eigh(problem.text_gram.double())
        images_a_centre = len(problem.labels) / len(problem.image_gram)
        image_basis, k = _leading_directions(problem.image_gram, RANK)
        mean_weight = 2 * problem.same_class_weight / len(g)
        hinge = 2 * ACTIVE_SHARE * problem.lambda1 * mean_weight * images_a_centre * k.square()
        scales = (1 + g.square()[:, None] * (2 * problem.lambda2 + hinge)).rsqrt()
        self.text_basis, self.image_basis, self.scales = (
            from_first_rank(part.to(problem.image_gram)) for part in (text_basis, image_basis, scales)
        )

    def __call__(self, w: Tensor) -> Tensor:
        rest = self.scales[:, -1:]
        leading = (self.scales - rest) * (w @ self.image_basis)
        return self.text_basis @ torch.addmm(rest * w, leading, self.image_basis.T)


def _leading_directions(gram: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """Left singular vectors and values of `gram` with a row of ones below, by subspace iteration.

    Evenly spaced columns are the first guess: they cost no product, and no random number.
    """
    columns = torch.linspace(0, len(gram) - 1, min(rank, len(gram)), device=gram.device).round().long()
    basis = torch.linalg.qr(gram[columns].T).Q
    basis = torch.linalg.qr(gram @ basis).Q
    image = torch.cat([gram @ basis, basis.sum(0, keepdim=True)])
    orthonormal, triangle = torch.linalg.qr(image)
    rotation, values, _ = torch.linalg.svd(triangle.double())
    return orthonormal @ rotation.to(gram), values
