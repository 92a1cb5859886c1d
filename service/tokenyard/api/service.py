"""The state of one worker."""

from tokenyard.api.access import Cors, Keys
from tokenyard.api.capacity import Capacity
from tokenyard.api.reload import Reloader, load_context
from tokenyard.api.traffic import Traffic
from tokenyard.settings import Settings
from tokenyard.store import Store


class Service:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.settings = settings
        self.keys = Keys(settings.api_keys)
        self.cors = Cors(settings.cors_origins) if settings.cors_origins else None
        self.capacity = Capacity(settings)
        self.traffic = Traffic()
        self.stopping = False
        self.reloader = Reloader(store, settings.reload_interval, self._reload)
        self._store = store
        self.context = load_context(store, settings)

    def _reload(self) -> list[str]:
        self.context = load_context(self._store, self.settings, previous=self.context)
        return self.loaded_refs()

    def loaded_refs(self) -> list[str]:
        return [loaded.ref for loaded in self.context.registry]
