"""Flatten word vectors into 1-Diffractor's lists."""

from dpsize_lib.mechanisms.words.word_lists import WordListSettings
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.build_word_lists import build_word_lists

with workflow_job() as job:
    build_word_lists(WordListSettings(**job.settings["lists"]), job.output)
