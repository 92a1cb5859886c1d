"""The state of one worker."""

from tokenyard.api.admission import Admission
from tokenyard.api.auth import ApiKeys
from tokenyard.api.cors import Cors
from tokenyard.api.reload import Reloader, load_context
from tokenyard.api.request_metrics import RequestMetrics
from tokenyard.api.scheduler import Scheduler
from tokenyard.settings import Settings
from tokenyard.store import Store


class Service:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.settings = settings
        self.api_keys = ApiKeys(settings.api_keys)
        self.cors = Cors(settings.cors_origins) if settings.cors_origins else None
        self.admission = Admission(settings.max_inflight_bytes)
        self.scheduler = Scheduler(self.admission, settings.threads)
        self.request_metrics = RequestMetrics()
        self.stopping = False
        self.reloader = Reloader(store, settings.reload_interval, self._reload)
        self._store = store
        self.context = load_context(store, settings)

    def _reload(self) -> list[str]:
        self.context = load_context(self._store, self.settings, previous=self.context)
        return self.loaded_refs()

    def loaded_refs(self) -> list[str]:
        return [loaded.ref for loaded in self.context.registry]
