import task
from agency_swarm import Agency, AgencyEventHandler, Agent, BaseTool, set_openai_client
from openai import OpenAI

set_openai_client(OpenAI(**task.CONNECTION))


class tide(BaseTool):
    """Gives the time of high tide at a port."""

    port: str

    def run(self):
        return task.tide(self.port)


agency = Agency([Agent(name="Tides", instructions="Answer briefly.", tools=[tide], model=task.MODEL)])
print(agency.get_completion_stream(task.QUESTION, event_handler=AgencyEventHandler))
