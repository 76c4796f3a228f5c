"""The learning algorithms that training lends to each kind of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from tagstream.compute.arrays import Array
from tagstream.compute.sparse import Sparse
from tagstream.compute.weights import Weights
from tagstream.retrieval.training_set import TrainingSet
from tagstream.tags.vocabulary import Tag
from tagstream_training.data.corpus import Corpus
from tagstream_training.export.trmfg import export_trmfg
from tagstream_training.settings import PRESETS, Settings
from tagstream_training.trmfg.device import training_device
from tagstream_training.trmfg.fitting import Fit
from tagstream_training.word_classifiers import fit_word_classifiers


@dataclass
class CorpusLearners:
    """Implements `tagstream.evidence.base.Learners` for one corpus."""

    corpus: Corpus
    tags: Sequence[Tag]
    settings: Settings
    # TRMFG's limit, and once it is trained the number that it took.
    epochs: int
    # With these, TRMFG stops as soon as it no longer gains on them.
    validation: Corpus | None = None

    def word_classifiers(self, training_set: TrainingSet) -> tuple[Sparse, Array]:
        return fit_word_classifiers(training_set)

    def graph_network(self) -> Weights:
        settings = self.settings
        device = training_device(settings.device)
        network = PRESETS[settings.preset].network_for(self.corpus.history_size)
        fit = Fit(self.corpus, self.tags, network, settings.seed, device)
        self.epochs = fit.run(self.epochs, self.validation)
        return export_trmfg(fit.average, fit.tag_embeddings())
