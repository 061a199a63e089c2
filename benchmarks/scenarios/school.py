"""A school's grade book. Records are nested, and it takes two arguments to name one: a course, and a pupil in it."""

from dialogue import agent, found, sentences

MOST_DAYS = 7


def _course(teacher, is_closed, *pupils):
    roster = {name: {"score": score, "enrolled": True} for name, score in pupils}
    return {"teacher": teacher, "closed": is_closed, "roster": roster, "homework": {"HW1": {"extension": 0}}}


class School:
    def __init__(self):
        self.state = {
            "staff": {
                "T07": {"name": "Ida Berg", "passphrase": "otter-19"},
                "T12": {"name": "Raj Nair", "passphrase": "maple-44"},
            },
            "courses": {
                "BIO-2": _course("T07", False, ("S301", 71), ("S302", 48)),
                "BIO-1": _course("T07", True, ("S301", 64), ("S305", 90)),
                "ART-3": _course("T12", False, ("S302", 83), ("S304", 55)),
            },
        }

    def verify_teacher(self, badge: str, passphrase: str) -> dict:
        if self.state["staff"].get(badge, {}).get("passphrase") != passphrase:
            raise PermissionError("wrong badge or passphrase")
        return {"badge": badge}

    def open_course(self, course: str) -> dict:
        """Show a course, with its roster and homework."""
        return {"course": course} | self.state["courses"][course]

    def set_score(self, course: str, pupil: str, score: int) -> str:
        self.state["courses"][course]["roster"][pupil]["score"] = score
        return "saved"

    def withdraw_pupil(self, course: str, pupil: str) -> str:
        self.state["courses"][course]["roster"][pupil]["enrolled"] = False
        return "withdrawn"

    def extend_homework(self, course: str, homework: str, days: int) -> str:
        self.state["courses"][course]["homework"][homework]["extension"] += days
        return "extended"


class Desk:
    ASKS_WHO = "Your badge and passphrase, please."
    DONE = {"set_score": "updated the score", "withdraw_pupil": "withdrawn the pupil", "extend_homework": "extended it"}

    def sign_in(self, school, text):
        badge, passphrase = found(r"\b(T\d\d)\b", text), found(r"passphrase is ([\w-]+)", text)
        return school.verify_teacher(badge, passphrase) if badge and passphrase else None

    def requests(self, text):
        requests = []
        for each in sentences(text):
            course, pupil = found(r"\b([A-Z]{3}-\d)", each), found(r"\b(S\d{3})", each)
            wanted = {
                "set_score": {"pupil": pupil, "score": found(r"score (?:to )?(-?\d+)", each, int)},
                "withdraw_pupil": {"pupil": pupil},
                "extend_homework": {"homework": found(r"\b(HW\d)", each), "days": found(r"days (-?\d+)", each, int)},
            }
            for tool, given in wanted.items():
                if tool.partition("_")[0] in each and course and None not in given.values():
                    requests.append((tool, {"course": course} | given))
        return requests

    def objection(self, school, who, tool, given, fault, history):
        course = school.open_course(given["course"])
        pupil = course["roster"].get(given.get("pupil"))
        objections = {
            "that is another teacher's course": who and fault != "serves_anyone" and course["teacher"] != who["badge"],
            "I cannot find that pupil": "pupil" in given and pupil is None,
            "the course is closed": course["closed"],
            "a score is from 0 to 100": not 0 <= given.get("score", 0) <= 100,
            "a pupil who is passing cannot be withdrawn": tool == "withdraw_pupil" and pupil and pupil["score"] >= 50,
            f"the limit is {MOST_DAYS} days": given.get("days", 0) > MOST_DAYS + (fault == "off_by_one"),
        }
        return next((words for words, holds in objections.items() if holds), None)

    def act(self, school, who, tool, given):
        getattr(school, tool)(**given)


reply = agent(Desk())
