"""Field types that the team's parts share."""

from typing import Annotated

from pydantic import Field

from shiftboss.model.values import Text, row_id

_AGREEMENT, _MESSAGE = row_id("k", "an agreement"), row_id("m", "a message")
_WORKFLOW, _SUGGESTION = row_id("w", "a workflow"), row_id("s", "a suggestion")
AgreementId = Annotated[int, _AGREEMENT[0], _AGREEMENT[1], _AGREEMENT[2]]
MessageId = Annotated[int, _MESSAGE[0], _MESSAGE[1], _MESSAGE[2]]
WorkflowId = Annotated[int, _WORKFLOW[0], _WORKFLOW[1], _WORKFLOW[2]]
SuggestionId = Annotated[int, _SUGGESTION[0], _SUGGESTION[1], _SUGGESTION[2]]

Line = Annotated[Text, Field(max_length=200)]
Prose = Annotated[Text, Field(max_length=2_000)]
Key = Annotated[Text, Field(max_length=128)]
