"""What the stores and the server share about secret fields."""

from admission._secrets._removing import may_hold_secrets, scrubbed, secrets_in, without_revealing_annotations
