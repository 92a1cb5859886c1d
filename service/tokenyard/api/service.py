"""The state of one worker."""

from tokenyard.api.admission import Admission
from tokenyard.api.auth import ApiKeys
from tokenyard.api.calls import Helpers
from tokenyard.api.cors import Cors
from tokenyard.api.light import LightWork
from tokenyard.api.request_metrics import RequestMetrics
from tokenyard.api.turns import Turns
from tokenyard.operations.context import Context


class Service:
    def __init__(self, context: Context, admission: Admission, helpers: Helpers) -> None:
        self.context = context
        self.settings = settings = context.settings
        self.admission = admission
        self.helpers = helpers
        self.api_keys = ApiKeys(settings.api_keys)
        self.cors = Cors(settings.cors_origins) if settings.cors_origins else None
        self.turns = Turns()
        self.light_work = LightWork(context, self.turns)
        self.request_metrics = RequestMetrics()
        self.stopping = False
