"""The variants of a course's dataset on which answers are run."""

from enum import Enum

from fileslab.core.filesystem import DIRECTORY_SIGNATURE
from fileslab.core.models import Script
from fileslab.course.inputs import Inputs, InputVisibility, collect_inputs
from fileslab.course.layout import Course
from fileslab.execution.workspace import Dataset
from fileslab.perturbation.records import MAX_FILE_BYTES
from fileslab.perturbation.row_permutation import copy_reversed


class DatasetVariant(Enum):
    VISIBLE = "visible"
    REVERSED = "reversed"
    GRADING = "grading"

    def get_inputs(self, course: Course, setup: Script) -> Inputs:
        reader = (
            InputVisibility.GRADED_ANSWER
            if self == DatasetVariant.GRADING
            else InputVisibility.ANSWER
        )
        return collect_inputs(course, setup, reader)

    def build_dataset(self, course: Course, setup: Script) -> Dataset:
        inputs = self.get_inputs(course, setup)
        if self != DatasetVariant.REVERSED:
            return Dataset(self.value, inputs, setup.working_directory)
        # A file too large to reverse is copied again only if the setup references its path.
        setup_sql = " ".join(setup.sql_texts)
        selected_inputs = {
            path: (source, signature)
            for path, (source, signature) in inputs.items()
            if signature == DIRECTORY_SIGNATURE
            or signature[0] < MAX_FILE_BYTES
            or path in setup_sql
        }
        return Dataset(self.value, selected_inputs, setup.working_directory, copy_reversed)
